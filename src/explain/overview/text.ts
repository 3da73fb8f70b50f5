// The text of an overview that the terminal and the dashboard share.
import { kinds } from "../../api/kinds.ts";
import { type ObjectChange, pausePlace } from "../../api/rollout-report.ts";
import { isValuesChange } from "../../updates/history.ts";
import { modeText, modeTraits } from "../modes.ts";
import { counted } from "../text.ts";
import { cannotRead } from "../unread.ts";
import type { OperatorView } from "./operators.ts";
import type { Overview } from "./overview.ts";
import type { PauseView } from "../pauses.ts";
import type { ExemptionView, SuspensionView } from "../suspensions.ts";
import { age, duration } from "../time.ts";

const operatorStates: Record<OperatorView["state"], string> = {
  Ready: "ready",
  NeverReported: "never reported",
  PartialConditions: "partial conditions",
  Unavailable: "unavailable",
  Degraded: "degraded",
  OldVersion: "old version",
};

export function operatorStateText(state: OperatorView["state"], { rollback }: Pick<Overview, "rollback">): string {
  return state === "OldVersion" && rollback?.state === "RollingBack" ? "not rolled back" : operatorStates[state];
}

/** Whether the cluster can go back, and whether it will by itself. A point of no return is told once. */
export function wayBackLines({ noReturn, autoRollback }: Overview): string[] {
  const isRepeat = noReturn && autoRollback?.state === "Refused";
  return [noReturn, isRepeat ? "The update cannot roll back by itself" : autoRollback?.text].flatMap(
    (line) => line ?? [],
  );
}

export function headline(overview: Overview): string {
  return `${overview.stale ? "Last seen: " : ""}${releaseText(overview)}`;
}

export function staleText({ stale, takenAt }: Overview): string | undefined {
  return stale && `Stale since ${takenAt.replace(/\.\d+/, "")}, by the cluster's clock: ${stale}`;
}

function releaseText({ mode, version, previousVersion, history, rollback, unread }: Overview): string {
  if (!version && cannotRead(unread, kinds.clusterVersion)) return "Cannot read the release";
  if (rollback?.state === "RollingBack") return `Rolling back from ${rollback.from} to ${version}`;
  if (rollback && !modeTraits[mode].isRollingOut) return `At ${version}, rolled back from ${rollback.from}`;
  if (isValuesChange(history)) return `Applying new values to ${version}`;
  return version ? `${modeText[mode].headline(previousVersion)} ${version}` : "No release is on record";
}

export function progressText({ mode, progress }: Overview): string | undefined {
  if (!progress) return undefined;
  const { done, total } = progress;
  if (!modeTraits[mode].isRollingOut) return `${done} of ${counted(total, "object")} as released`;
  return `${done} of ${total} done (${Math.floor((100 * done) / (total || 1))}%)`;
}

export function timeText({ mode, history, timelines, takenAt, secondsLeft }: Overview): string | undefined {
  const [newest, latest] = [history[0], timelines[0]];
  if (!newest) return undefined;
  if (!modeTraits[mode].isRollingOut) {
    const held = latest?.heldMilliseconds ? `, ${duration(latest.heldMilliseconds)} of it on hold` : "";
    const took = latest?.startedTime === newest.startedTime ? ` in ${duration(latest.milliseconds)}${held}` : "";
    return newest.completionTime ? `completed ${age(newest.completionTime, takenAt)} ago${took}` : undefined;
  }
  const left = secondsLeft === undefined ? "unknown" : `about ${duration(Math.max(1, secondsLeft) * 1000)}`;
  return `started ${age(newest.startedTime, takenAt)} ago, time left: ${left}`;
}

export function pauseText({ reached, until, reason, ...where }: PauseView): string {
  const place = pausePlace(where) || (reached ? "" : " at the next barrier");
  return `${reached ? "Paused" : "Updates pause"}${place}${until ? ` until ${until}` : ""}${reason ? `: ${reason}` : ""}`;
}

export function suspensionText({ component, until, reason, confirmed }: SuspensionView): string {
  const pending = confirmed ? "" : " (not yet confirmed by the operator)";
  return `${component || "Everything"} is suspended${until ? ` until ${until}` : ""}${pending}: ${reason}`;
}

export function exemptionText({ fields, keep, until }: ExemptionView): string {
  return `${[...fields, ...(keep ? ["(never deleted)"] : [])].join(", ")}${until ? ` until ${until}` : ""}`;
}

export function leftoversText(count: number): string {
  return `${counted(count, "leftover")} of earlier releases`;
}

export function repairText({ change, fields, omittedFields, managers }: ObjectChange): string {
  const where = `${fields.join(", ")}${omittedFields ? ` and ${omittedFields} more` : ""}`;
  const what = change === "Deleted" ? "deleted" : `edited${fields.length > 0 ? ` at ${where}` : ""}`;
  return `${what}${managers.length > 0 ? ` by ${managers.join(", ")}` : ""}`;
}
