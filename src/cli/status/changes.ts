import { printable } from "../../api/text.ts";
import type { Overview } from "../../explain/overview/overview.ts";
import { duration } from "../../explain/time.ts";
import {
  exemptionText,
  headline,
  operatorStateText,
  pauseText,
  progressText,
  repairText,
  staleText,
  suspensionText,
} from "../../explain/overview/text.ts";
import { besidesUnread, unreadText } from "../../explain/unread.ts";
import { oneLine } from "../output.ts";
import { notRunningText } from "./text.ts";

/** The current state as log lines. A line is printed again only when its key changes. */
function logLines(overview: Overview): Map<string, string> {
  const { version, timelines, operators, waits, repairs, pause } = overview;
  const [latest] = timelines;
  const spans = latest && latest.startedTime === overview.history[0]?.startedTime ? latest.spans : [];
  const lines = new Map<string, string>();
  const add = (line: string, key = line): void => void lines.set(key, line);

  for (const [index, { finished, runLevel = "-", working }] of spans.entries())
    if (finished)
      add(`Run level ${runLevel} of ${version} took ${duration(working)}`, `level ${latest?.startedTime} ${index}`);
  for (const { name, version: at, state } of operators)
    add(`Operator ${name}: ${operatorStateText(state, overview)}${at ? `, at ${at}` : ""}`);
  add([headline(overview), progressText(overview)].filter(Boolean).join(": "));
  if (!overview.running && version) add(notRunningText);
  if (pause) add(pauseText(pause));
  for (const one of overview.unread) add(oneLine(unreadText(one), 500));
  for (const warning of besidesUnread(overview.warnings, overview.unread)) add(oneLine(`Warning: ${warning}`, 500));
  for (const { failing, message } of waits) add(oneLine(`${failing ? "Failing" : "Waiting"}: ${message}`, 500));
  for (const suspension of overview.suspensions) add(suspensionText(suspension));
  for (const exemption of overview.exemptions) add(`Exempt: ${exemption.object}: ${exemptionText(exemption)}`);
  for (const repair of repairs.toReversed())
    add(`Repaired ${repair.object} at ${repair.repairedAt}, which was ${repairText(repair)}`, JSON.stringify(repair));
  return lines;
}

/** The log lines of `after` that `before` did not have. */
export function changedLines(before: Overview | undefined, after: Overview): string[] {
  if (after.stale) return before?.stale ? [] : [printable(oneLine(staleText(after) ?? "", 500))];
  // After an outage the whole state is printed again, since the last line said that it was unknown.
  if (before?.stale) return ["The API server answers again", ...changedLines(undefined, after)];
  const printed = before && logLines(before);
  return [...logLines(after)]
    .filter(([key]) => !printed?.has(key))
    .map(([, line]) => printable(oneLine(line, Infinity)));
}
