import { timestamp } from "../../api/conditions.ts";
import { groupBy } from "../../api/group-by.ts";
import { printable } from "../../api/text.ts";
import { counted, listed } from "../../explain/text.ts";
import type { FleetRow, FleetStatus } from "../../fleet/row.ts";
import { worstFirst } from "../../fleet/status.ts";
import { colours } from "../explain/text.ts";
import { type Colour, oneLine, paint, table } from "../output.ts";
import { fitted } from "../status/screen.ts";

const stateColours: Record<FleetRow["state"], Colour> = { ...colours, Unreachable: "red", NotInstalled: "dim" };

export function fleetText(status: FleetStatus): string {
  return [rowsText(status.clusters), causesText(status), totalsText(status)].filter(Boolean).join("\n\n");
}

/** `fleetText` if it fits the terminal. Otherwise the totals, the causes and the worst rows, as far as they fit. */
export function fleetFrame(status: FleetStatus, size: { rows: number; columns: number }): string {
  const whole = status.clusters.length < size.rows ? fleetText(status) : undefined;
  if (whole && fitted(whole, size) === whole) return whole;
  const causes = fitted(causesText(status), { ...size, rows: size.rows / 2 });
  const head = [totalsText(status), causes].filter(Boolean).join("\n\n");
  const worst = status.clusters.toSorted(worstFirst).slice(0, size.rows);
  const shown = fitted(`${head}\n\n${rowsText(worst)}`, { ...size, rows: size.rows - 1 });
  // A blank line and the table's header come before the rows.
  const rows = Math.max(0, shown.split("\n").length - head.split("\n").length - 2);
  const hidden = status.clusters.length - rows;
  return hidden > 0 ? `${shown}\n${paint("dim", `and ${counted(hidden, "more cluster")}`)}` : shown;
}

/** A line for each row that reads differently now. */
export function changedRows(before: FleetStatus, after: FleetStatus, now: number): string[] {
  const text = (row: FleetRow): string =>
    printable([row.name, versionText(row), row.state, row.summary].join("  ")).replaceAll("\n", " ");
  const old = new Set(before.clusters.map(text));
  const names = new Set(after.clusters.map(({ name }) => name));
  return [
    ...after.clusters.map(text).filter((line) => !old.has(line)),
    ...before.clusters.flatMap(({ name }) =>
      names.has(name) ? [] : `${printable(oneLine(name))}  has left the fleet`,
    ),
    ...(after.listError === before.listError ? [] : [listErrorText(after) ?? "The list of clusters is current again"]),
  ].map((line) => `${timestamp(now)}  ${line}`);
}

function versionText({ version = "-", target }: FleetRow): string {
  return oneLine(target ? `${version} -> ${target}` : version, 80);
}

function rowsText(rows: FleetRow[]): string {
  return table(
    ["Cluster", "Version", "State", "Summary"],
    rows.map((row) => [
      row.sameAs ? `${row.name} (same as ${row.sameAs})` : row.name,
      versionText(row),
      { text: row.state, colour: stateColours[row.state] },
      row.summary,
    ]),
  );
}

/** A cause of one cluster is already in its row. */
function causesText({ causes }: FleetStatus): string {
  return causes
    .filter(({ clusters }) => clusters.length > 1)
    .map(
      ({ state, summary, clusters }) =>
        `${paint(stateColours[state], oneLine(listed(clusters, 3), 500))}: ${printable(oneLine(summary, 500))}`,
    )
    .join("\n");
}

const listErrorText = ({ listError }: FleetStatus): string | undefined =>
  listError && `The list of clusters may be out of date: ${printable(listError)}`;

function totalsText(status: FleetStatus): string {
  const { clusters } = status;
  const counts = groupBy(clusters.toSorted(worstFirst), ({ state }) => state).map((rows) =>
    paint(stateColours[rows[0].state], `${rows.length} ${rows[0].state}`),
  );
  const twins = clusters.filter(({ sameAs }) => sameAs).length;
  const repeats = twins > 0 ? ` (${twins} with the cluster ID of another)` : "";
  const totals = [`${counted(clusters.length, "cluster")}${repeats}`, counts.join(", ")].filter(Boolean).join(": ");
  return [totals, listErrorText(status)].filter(Boolean).join("\n");
}
