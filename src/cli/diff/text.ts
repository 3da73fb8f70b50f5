import { objectKey } from "../../api/object.ts";
import { printable, truncate } from "../../api/text.ts";
import { modeText } from "../../explain/modes.ts";
import type { Difference } from "../../rollout/preview/differences.ts";
import type { Change } from "../../rollout/preview/change.ts";
import { reasonText } from "../../rollout/prune/reasons.ts";
import { type Colour, paint } from "../output.ts";
import { countChanges } from "./counts.ts";
import { pointText } from "./points.ts";
import type { Report } from "./report.ts";

const marks: Record<Change["action"], [mark: string, colour: Colour]> = {
  Create: ["+", "green"],
  Change: ["~", "yellow"],
  Recreate: ["!", "red"],
  Delete: ["-", "red"],
};
const maxFields = 3;
const maxUnchecked = 10;
const maxValueLength = 300;

/** The most important part comes last, where it stays on the screen. With `everything`, no list is cut short. */
export function reportText(report: Report, everything: boolean): string {
  const { from, to, signature, changes, blockers, waivable, unchecked } = report;
  const flags = waivable.map((name) => `--waive ${name}`).join(" ");
  const waive = `To waive the preconditions: keelson ${report.isRollback ? `rollback ${flags}` : `update ${flags} …`}`;
  const restarting = changes.filter(({ restarts }) => restarts).map(({ object }) => objectKey(object));
  const granting = changes
    .filter(({ permissions }) => permissions.length > 0)
    .map(({ object, permissions }) => [objectKey(object), ...permissions].join("\n"));
  const exempt = report.exemptions.map(({ object, fields }) => `${objectKey(object)}: ${fields.join(", ")}`);
  return [
    printable(`${from.version ? `${from.version} to` : "No release is installed yet; to"} ${to.version} (${to.image})`),
    to.imagesFrom ? printable(`Images come from ${to.imagesFrom}.`) : "",
    report.isRollback ? "This is a rollback: run levels go in reverse, and only rollback hooks run." : "",
    prunedText(
      "Deleted before the first run level",
      changes.filter(({ abandoned }) => abandoned),
    ),
    ...levels(
      changes.filter(({ pruned, abandoned }) => !pruned && !abandoned),
      everything,
    ),
    prunedText(
      "Pruned after the last run level, in this order",
      changes.filter(({ pruned }) => pruned),
    ),
    section(
      "Kept in CRDs, so that no stored data is lost",
      report.retained.map((one) => retainedText(one, everything)),
    ),
    section("Workloads that restart", restarting),
    section("New permissions", granting),
    section("Values that are kept, and become exempt", exempt),
    section("New capabilities", report.newCapabilities),
    section("Leftovers, which stay and are no longer repaired", report.leftovers.map(leftoverLine)),
    section("Points of no return, after which a rollback is refused", report.pointsOfNoReturn.map(pointText), "yellow"),
    section("Warnings", report.warnings, "yellow"),
    section("Not checked", everything ? unchecked : firstOf(unchecked, maxUnchecked), "yellow"),
    signature.state === "Refused" ? "" : printable(`Signature ${signature.state.toLowerCase()}: ${signature.message}`),
    section("Blockers", [...blockers.map(({ message }) => message), ...(waivable.length > 0 ? [waive] : [])], "red"),
    summary(report),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function section(title: string, items: string[], colour: Colour = "bold"): string {
  const lines = items.map((item) => `  ${printable(item).replaceAll("\n", "\n    ")}`);
  return items.length > 0 ? [paint(colour, title), ...lines].join("\n") : "";
}

function prunedText(title: string, pruned: Change[]): string {
  const lines = pruned.flatMap(({ object, takesWithIt }) => [
    `  - ${objectKey(object)}`,
    ...takesWithIt.map((ref) => `      - ${objectKey(ref)}`),
  ]);
  return lines.length > 0 ? [paint("bold", title), ...lines.map((line) => paint("red", line))].join("\n") : "";
}

function retainedText(
  { object, versions, fields, conversion }: Report["retained"][number],
  everything: boolean,
): string {
  const kept = [
    ...versions.map((version) => `version ${version}`),
    ...(everything ? fields : firstOf(fields, maxFields)),
  ];
  const webhook = "It keeps its conversion webhook. If nothing serves that, only the stored version can be read.";
  return [`${objectKey(object)}: ${kept.join(", ")}`, ...(conversion ? [webhook] : [])].join("\n");
}

function leftoverLine({ reason, ...ref }: Report["leftovers"][number]): string {
  return reason ? `${objectKey(ref)}: ${reasonText[reason]}` : objectKey(ref);
}

export function firstOf(items: string[], count: number): string[] {
  return items.length > count ? [...items.slice(0, count), `and ${items.length - count} more`] : items;
}

function levels(changes: Change[], everything: boolean): string[] {
  const runs: string[][] = [];
  const isSameHook = (a: Change, b: Change): boolean =>
    a.hook !== undefined && a.hook === b.hook && a.object === b.object;
  const isCleanUp = (change: Change): boolean =>
    change.action === "Delete" &&
    change.takesWithIt.length === 0 &&
    changes.some((other) => other !== change && isSameHook(change, other));
  const cleanUps = changes.filter(isCleanUp);
  const shown = changes.filter((change) => !cleanUps.includes(change));
  shown.forEach((change, index) => {
    const { runLevel } = change;
    if (index === 0 || runLevel !== shown[index - 1]?.runLevel)
      runs.push([paint("bold", runLevel ? `Run level ${runLevel}` : "No run level")]);
    const notes = [
      change.hook && `${change.hook} hook`,
      change.action === "Recreate" && "deleted and made again",
      cleanUps.some((cleanUp) => isSameHook(cleanUp, change)) && "deleted afterwards",
    ].filter(Boolean);
    const taken = change.takesWithIt.map((ref) => paint("red", printable(`      - ${objectKey(ref)}`)));
    runs.at(-1)?.push(...changeLines(change, notes.join(", "), everything), ...taken);
  });
  return runs.map((lines) => lines.join("\n"));
}

function changeLines({ action, object, fields }: Change, note: string, everything: boolean): string[] {
  const [mark, colour] = marks[action];
  const name = paint(colour, `  ${mark} ${objectKey(object)}${note && ` (${note})`}`);
  const oneLine = (text: string): string => printable(text).replaceAll("\n", "\\n");
  if (everything) return [name, ...fields.map((field) => oneLine(`      ${describe(field)}`))];
  const paths = fields.map(({ path }) => shortened(path));
  return [fields.length > 0 ? `${name}: ${oneLine(firstOf(paths, maxFields).join(", "))}` : name];
}

/** The end of a long path says the most. */
function shortened(path: string): string {
  return path.length > 64 ? `…${path.slice(-63)}` : path;
}

function describe({ path, before, after }: Difference): string {
  const [from = "", to = ""] = [before, after].map((value): string | undefined => JSON.stringify(value));
  // Two long values, such as files in a ConfigMap, are shown from shortly before their first difference.
  let same = 0;
  while (same < from.length && from[same] === to[same]) same++;
  const skipped = Math.max(from.length, to.length) > maxValueLength ? Math.max(0, same - 40) : 0;
  const show = (text: string): string => truncate(`${skipped > 0 ? "…" : ""}${text.slice(skipped)}`, maxValueLength);
  if (!from) return `${path}: added ${show(to)}`;
  return to ? `${path}: ${show(from)} -> ${show(to)}` : `${path}: removed ${show(from)}`;
}

function summary(report: Report): string {
  const { mode, isRollback, blockers, unchecked, signature } = report;
  const { created, changed, deleted, unchanged } = countChanges(report);
  const counts = `${created} to create, ${changed} to change, ${deleted} to delete, ${unchanged} unchanged.`;
  const what = isRollback ? "rollback" : modeText[mode].noun;
  if (blockers.length > 0) return `${counts} ${paint("red", `The ${what} is blocked.`)}`;
  if (signature.state === "Unknown") return `${counts} ${paint("yellow", `The signature may block the ${what}.`)}`;
  return `${counts} ${paint("green", `Nothing ${unchecked.length > 0 ? "that was checked " : ""}blocks the ${what}.`)}`;
}
