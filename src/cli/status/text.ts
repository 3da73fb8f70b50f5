import { groupBy } from "../../api/group-by.ts";
import { suspendedReason } from "../../api/suspensions.ts";
import { modeTraits } from "../../explain/modes.ts";
import { type LevelView, type Overview, waitsIn } from "../../explain/overview/overview.ts";
import { age, duration, timeOf } from "../../explain/time.ts";
import {
  headline,
  leftoversText,
  operatorStateText,
  wayBackLines,
  pauseText,
  progressText,
  repairText,
  staleText,
  timeText,
} from "../../explain/overview/text.ts";
import { listed } from "../../explain/text.ts";
import { besidesUnread, unreadText } from "../../explain/unread.ts";
import { type Cell, type Colour, oneLine, paint, table } from "../output.ts";
import { exemptionsText, suspensionLines } from "./suspensions.ts";

const maxWaits = 10;
const maxRepairs = 5;
const maxWarnings = 3;
const briefLevels = 7;
const barWidth = 20;
const levelColours: Record<LevelView["state"], Colour> = {
  Done: "green",
  Working: "cyan",
  Waiting: "yellow",
  Failing: "red",
  Queued: "dim",
};

export const notRunningText = 'The operator is not running, so this may be out of date: see "keelson explain"';

function levelTime({ startedAt, finishedAt }: LevelView, now: string): string {
  const start = timeOf(startedAt);
  return start === undefined ? "" : duration(Date.parse(finishedAt ?? now) - start);
}

/** With `brief`, only the run levels around the current one are shown, and operators are counted. */
export function statusText(overview: Overview, brief = false): string {
  const { running, version, pause } = overview;
  const { unread } = overview;
  const warnings = besidesUnread(overview.warnings, unread);
  const details = [progressText(overview), timeText(overview)].filter(Boolean).join(", ");
  const head = [
    overview.stale ? paint("red", oneLine(staleText(overview) ?? "", 500)) : "",
    `${paint("bold", oneLine(headline(overview)))}${details && `: ${details}`}`,
    running || !version ? "" : paint("red", notRunningText),
    pause ? paint("yellow", oneLine(pauseText(pause))) : "",
    ...suspensionLines(overview.suspensions, brief ? 2 : maxWaits),
    ...wayBackLines(overview).map((line) => paint("yellow", oneLine(line, 600))),
    overview.imagesFrom && !brief ? oneLine(`Images come from ${overview.imagesFrom}`, 300) : "",
    overview.leftovers > 0 ? `${leftoversText(overview.leftovers)}: see "keelson prune"` : "",
    ...unread.map((one) => paint("yellow", oneLine(unreadText(one), 500))),
    ...warningLines(warnings, brief ? 1 : maxWarnings),
  ];
  const tables = [
    levelsText(overview, brief),
    waitsText(overview),
    operatorsText(overview, brief),
    exemptionsText(overview.exemptions, brief),
  ];
  return [head.filter(Boolean).join("\n"), ...tables, repairsText(overview)].filter(Boolean).join("\n\n");
}

function warningLines(warnings: string[], max: number): string[] {
  const lines = warnings.slice(0, max).map((warning) => paint("yellow", `Warning: ${oneLine(warning)}`));
  return warnings.length > max ? [...lines, `and ${warnings.length - max} more, which -o yaml shows`] : lines;
}

function levelsText({ levels, mode, takenAt, waits }: Overview, brief: boolean): string {
  if (levels.length === 0 || !modeTraits[mode].isRollingOut) return "";
  const current = levels.findIndex(({ state }) => state !== "Done");
  const first = Math.max(0, Math.min(current - 2, levels.length - briefLevels));
  const rows = (brief ? levels.slice(first, first + briefLevels) : levels).map((level): Cell[] => {
    const { runLevel = "-", done, total, state, components = [] } = level;
    const filled = Math.max(0, Math.min(barWidth, Math.floor((barWidth * done) / (total || 1))));
    const busy = waitsIn(level, waits).flatMap(({ component }) => component ?? []);
    const names = busy.length > 0 ? [...new Set(busy)] : components.flatMap(({ name }) => name || []);
    const colour = levelColours[state];
    const bar = { text: "█".repeat(filled) + "░".repeat(barWidth - filled), colour };
    const shortNames = oneLine(listed(names, 2), brief ? 22 : 80);
    return [runLevel, bar, `${done}/${total}`, { text: state, colour }, levelTime(level, takenAt), shortNames];
  });
  return table(["level", "progress", "done", "state", "time", "components"], rows);
}

function waitsText({ waits: all, suspensions, takenAt }: Overview): string {
  // A suspension lists its own drift.
  const drifted = new Set(suspensions.flatMap(({ drift }) => drift.map(({ object }) => object)));
  const waits = all.filter(({ object }) => !drifted.has(object));
  if (waits.length === 0) return "";
  const worstFirst = waits.toSorted((a, b) => Number(b.failing) - Number(a.failing));
  const causes = groupBy(worstFirst, ({ need, object }) => need ?? object);
  const shown = causes.slice(0, maxWaits);
  const rows = shown.map(([{ failing, routine, reason, since, message }, ...others]): Cell[] => [
    failing
      ? { text: "Failing", colour: "red" }
      : { text: reason === suspendedReason ? "Suspended" : "Waiting", colour: routine ? "cyan" : "yellow" },
    age(since, takenAt),
    oneLine(message) + (others.length > 0 ? ` (and so for ${others.length} more)` : ""),
  ]);
  const more = causes.length > maxWaits ? `\nand ${causes.length - maxWaits} more: see "keelson explain"` : "";
  return table(["state", "for", "why"], rows) + more;
}

function operatorsText({ operators, rollback }: Overview, brief: boolean): string {
  if (operators.length === 0) return "";
  const ready = operators.filter(({ state }) => state === "Ready");
  if (brief) return `Operators: ${ready.length} of ${operators.length} ready`;
  const rows = operators.map(({ name, version = "", state, routine, message = "" }): Cell[] => [
    oneLine(name, 60),
    oneLine(version, 60),
    {
      text: operatorStateText(state, { rollback }),
      colour: state === "Ready" ? "green" : routine ? "cyan" : state === "OldVersion" ? "yellow" : "red",
    },
    oneLine(message, 100),
  ]);
  return table(["operator", "version", "state", "message"], rows);
}

function repairsText({ repairs, takenAt }: Overview): string {
  const rows = repairs
    .slice(0, maxRepairs)
    .map((repair) => [`${age(repair.repairedAt, takenAt)} ago`, repair.object, oneLine(repairText(repair), Infinity)]);
  return rows.length > 0 ? table(["repaired", "object", "was"], rows) : "";
}
