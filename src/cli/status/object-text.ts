import { groupKind } from "../../api/object.ts";
import { type ObjectDetail, stateMeaning } from "../../explain/objects/detail.ts";
import type { ObjectState, PlanObject, WaitsFor } from "../../explain/objects/object.ts";
import type { Overview } from "../../explain/overview/overview.ts";
import { exemptionText, repairText, suspensionText } from "../../explain/overview/text.ts";
import { age, duration } from "../../explain/time.ts";
import { findingText } from "../explain/text.ts";
import { type Cell, type Colour, oneLine, paint, table } from "../output.ts";

/** What `keelson status --search TEXT -o json` prints. */
export type SearchResult = Pick<Overview, "format" | "source" | "takenAt" | "stale" | "version" | "running"> & {
  objects: Omit<PlanObject, "level">[];
  /** Why objects may be missing. */
  notice?: string;
};

const colours: Partial<Record<ObjectState, Colour>> = {
  Failing: "red",
  Waiting: "yellow",
  Suspended: "yellow",
  Working: "cyan",
  Done: "green",
};

const whole = (text: string): string => oneLine(text, Infinity);

function waitText({ text, object, since }: WaitsFor, now: string): string {
  return [text, object, since && `(for ${age(since, now)})`].filter(Boolean).join(" ");
}

export function detailText(detail: ObjectDetail): string {
  const { key, state, waitsFor, hooks, suspension, exemptions, repairs, findings, takenAt } = detail;
  const repairLines = repairs.map(
    (one) => `${age(one.repairedAt, takenAt)} ago: ${repairText(one)}; repaired in ${duration(one.repairMilliseconds)}`,
  );
  const fields: [string, (string | undefined)[]][] = [
    ["State", [`${state}. ${stateMeaning(detail)}`]],
    ["Waits for", [waitsFor && waitText(waitsFor, takenAt)]],
    ["Release", [detail.version]],
    ["File", [detail.file]],
    ["Run level", [detail.runLevel]],
    ["Component", [detail.component]],
    ["Hook", hooks.map((step) => `${step.hook}: ${step.state}`)],
    ["Suspended", [suspension && suspensionText(suspension)]],
    ["Exempt", exemptions.map(exemptionText)],
    ["Repairs", repairs.length > 0 ? repairLines : ["none on record"]],
  ];
  const rows = fields.flatMap(([label, lines]) =>
    lines.flatMap((line, index) => (line ? [[index === 0 ? `${label}:` : "", whole(line)]] : [])),
  );
  const head = `${paint("bold", whole(key))}\n${table([], rows)}`;
  return [head, ...findings.map((finding) => findingText(finding, takenAt))].join("\n\n");
}

export function listText({ objects, notice }: SearchResult): string {
  const rows = objects.map((object): Cell[] => {
    const { state, namespace = "", name, hook, runLevel = "-", component = "" } = object;
    const stateCell = { text: state, colour: colours[state] ?? "dim" };
    return [stateCell, groupKind(object), namespace, hook ? `${name} (${hook})` : name, runLevel, component];
  });
  if (rows.length === 0) return notice ? "No object can be shown." : "No object matches.";
  return table(["state", "kind", "namespace", "name", "level", "component"], rows);
}
