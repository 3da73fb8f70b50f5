// What is wrong with the operator itself, as opposed to the objects of its release.
import { timestamp } from "../../api/conditions.ts";
import { groupBy } from "../../api/group-by.ts";
import { type OperatorProblem, releaseLostReason } from "../../api/release-state.ts";
import { truncate } from "../../api/text.ts";

/** The message says what to do. It must stay the same while the problem lasts, since each change causes a write. */
export type NewProblem = Omit<OperatorProblem, "since">;

const storeReasons = [releaseLostReason, "StoreNotWritable", "SettingsLost"];
const maxProblems = 10;
const maxMessageLength = 1000;

/** `status.problems`: one entry for each reason, which keeps its `since` from `previous`. */
export function stampProblems(
  previous: readonly OperatorProblem[] | undefined,
  problems: readonly NewProblem[],
  now: number,
): OperatorProblem[] | undefined {
  const stamped = groupBy(problems, ({ reason }) => reason).map((group) => {
    const [{ reason }] = group;
    const message = [...new Set(group.map((one) => one.message))].join("; ").replaceAll(/\s+/g, " ");
    const since = previous?.find((one) => one.reason === reason)?.since ?? timestamp(now);
    return { reason, message: truncate(message, maxMessageLength), since };
  });
  return stamped.length > 0
    ? stamped.toSorted((a, b) => (a.reason < b.reason ? -1 : 1)).slice(0, maxProblems)
    : undefined;
}

/** For a process that has not finished checking the store: the problems reported earlier take the place of those `found`. */
export function withUnchecked(
  previous: readonly OperatorProblem[] | undefined,
  found: readonly NewProblem[],
): NewProblem[] {
  const kept = (previous ?? []).filter(({ reason }) => storeReasons.includes(reason));
  return [...kept, ...found.filter(({ reason }) => !kept.some((one) => one.reason === reason))];
}
