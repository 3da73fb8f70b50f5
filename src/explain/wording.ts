// Words that the terminal and the page share.
import type { OperatorView } from "./operator-view.ts";
import type { Overview } from "./overview.ts";
import type { PauseView } from "./pauses.ts";
import { age, duration } from "./time.ts";

export const operatorStates: Record<OperatorView["state"], string> = {
  Ready: "ready",
  NeverReported: "never reported",
  PartialConditions: "partial conditions",
  Unavailable: "unavailable",
  Degraded: "degraded",
  OldVersion: "old version",
};

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function listed(items: readonly string[], most = 5): string {
  return items.length > most ? `${items.slice(0, most).join(", ")} and ${items.length - most} more` : items.join(", ");
}

export function headline({
  mode,
  version,
  previousVersion,
}: Pick<Overview, "mode" | "version" | "previousVersion">): string {
  if (!version) return "No release is on record";
  if (mode === "Reconciling") return `At ${version}`;
  return mode === "Installing"
    ? `Installing ${version}`
    : `Updating ${previousVersion ? `from ${previousVersion} ` : ""}to ${version}`;
}

export function progressText({ mode, progress }: Overview): string | undefined {
  if (!progress) return undefined;
  const { done, total } = progress;
  if (mode === "Reconciling") return `${done} of ${counted(total, "object")} as released`;
  return `${done} of ${total} done (${Math.floor((100 * done) / (total || 1))}%)`;
}

export function timeText({
  mode,
  history: [newest],
  timelines: [latest],
  takenAt,
  secondsLeft,
}: Overview): string | undefined {
  if (!newest) return undefined;
  if (mode === "Reconciling") {
    const took = latest && latest.version === newest.version ? ` in ${duration(latest.milliseconds)}` : "";
    return newest.completionTime ? `completed ${age(newest.completionTime, takenAt)} ago${took}` : undefined;
  }
  const left = secondsLeft === undefined ? "unknown" : `about ${duration(Math.max(1, secondsLeft) * 1000)}`;
  return `started ${age(newest.startedTime, takenAt)} ago, time left: ${left}`;
}

export function pauseText({ reached, beforeRunLevel, until, reason }: PauseView): string {
  const place = beforeRunLevel ? ` before run level ${beforeRunLevel}` : reached ? "" : " at the next barrier";
  return `${reached ? "Paused" : "Updates pause"}${place}${until ? ` until ${until}` : ""}${reason ? `: ${reason}` : ""}`;
}

export function repairText({ change, fields, managers }: Overview["repairs"][number]): string {
  const what = change === "Deleted" ? "deleted" : `edited${fields.length > 0 ? ` at ${listed(fields, 3)}` : ""}`;
  return `${what}${managers.length > 0 ? ` by ${listed(managers, 3)}` : ""}`;
}
