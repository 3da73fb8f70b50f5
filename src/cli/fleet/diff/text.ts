import { groupBy } from "../../../api/group-by.ts";
import { counted, listed } from "../../../explain/text.ts";
import { section } from "../../diff/text.ts";
import { type Cell, type Colour, table } from "../../output.ts";
import type { DiffRow, FleetDiff, Group, Verdict } from "./result.ts";

const verdicts: Record<Verdict, [words: string, colour: Colour]> = {
  Clear: ["clear", "green"],
  PartlyChecked: ["partly checked", "yellow"],
  Skipped: ["skipped", "dim"],
  Blocked: ["blocked", "red"],
  Unknown: ["unknown", "yellow"],
  Unreachable: ["unreachable", "red"],
  NotInstalled: ["not installed", "yellow"],
};

function cellsOf({ name, version, to, changes, verdict }: DiffRow): Cell[] {
  const counts = [changes?.created, changes?.changed, changes?.deleted].map((count) => count ?? "-");
  return [name, version || "-", to?.version ?? "-", ...counts, { text: verdict, colour: verdicts[verdict][1] }];
}

/** The most important part comes last, where it stays on the screen. */
export function fleetDiffText({ clusters, blockers, warnings, unchecked }: FleetDiff): string {
  const groupText = ({ message, clusters: names }: Group): string =>
    `${listed(names).replaceAll("\n", " ")}${names.length > 1 ? ` (${names.length} clusters)` : ""}:\n${message}`;
  const commands = new Map(clusters.map(({ name, command }) => [name, command]));
  // One cluster stands for each blocker.
  const examples = (blockers.length > 0 ? blockers : [...unchecked, { clusters: [...commands.keys()] }]).flatMap(
    (group) => group.clusters.map((name) => commands.get(name)).find(Boolean) ?? [],
  );
  const waivable = [...new Set(clusters.flatMap((row) => row.waivable))].map((name) => `--waive ${name}`).join(" ");
  const waive = waivable ? [`To waive the preconditions: keelson fleet update ${waivable} …`] : [];
  const counts = groupBy(clusters, ({ verdict }) => verdict).map(
    (rows) => `${rows.length} ${verdicts[rows[0].verdict][0]}`,
  );
  return [
    table(["cluster", "version", "to", "create", "change", "delete", "verdict"], clusters.map(cellsOf)),
    section("Warnings", warnings.map(groupText), "yellow"),
    section("Not checked", unchecked.map(groupText), "yellow"),
    section("Blockers", [...blockers.map(groupText), ...waive], "red"),
    section("To see more", [...new Set(examples)]),
    `${counted(clusters.length, "cluster")}: ${counts.join(", ")}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
