// The values' part of a reconcile, for the accepted release. Pure.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { ValuesStatus } from "../../api/release-state.ts";
import { truncate } from "../../api/text.ts";
import { revisionsOf } from "../../desired/values/revisions.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isSameEntry, recordValuesChange, rolloutIdOf } from "../../updates/history.ts";
import type { Acceptance } from "../acceptance/accept.ts";
import { maxMessageLength } from "../acceptance/condition.ts";
import type { Selection } from "../releases/select.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import type { NewProblem } from "../status/problems.ts";
import { decideChange, type ValuesChange } from "./change.ts";

export type ValuesDecision = Pick<ValuesChange, "needs" | "check" | "requeueAt"> & {
  /** For `status.values`. */
  status: ValuesStatus | undefined;
  /** Set if the accepted release has no values at all, so that nothing of it can be applied. */
  problem?: NewProblem;
};

/** The history with a new entry, if stored values have altered the accepted release and their rollout has not begun. */
export function withValuesChange({ values, now }: ClusterSnapshot, { history, accepted }: Acceptance): HistoryEntry[] {
  const release = accepted.state === "Loaded" ? accepted.loaded.release : undefined;
  const [inForce] = values.accepted && release ? revisionsOf(values.accepted, release) : [];
  return inForce?.follows === rolloutIdOf(history) ? recordValuesChange(history, now) : history;
}

/** `selection` is undefined until it is final. */
export function decideValues(
  snapshot: ClusterSnapshot,
  acceptance: Acceptance,
  selection: Selection | undefined,
): ValuesDecision {
  const { cluster, values } = snapshot;
  const before = cluster.status.values;
  const [[head], [recorded]] = [acceptance.history, historyOf(cluster)];
  const declarations = selection?.selected.release.declarations;
  const needs = [...(acceptance.values ? [acceptance.values.needs] : []), ...(selection?.needsValues ? [{}] : [])];
  const isKnown = selection !== undefined || !head;
  if (!declarations && !acceptance.values) return { needs, status: isKnown ? undefined : before };

  // One thing at a time: a release that is being accepted, or a rollout that is being recorded, comes first.
  const isRecorded = !head || isSameEntry(head, recorded);
  const decided = declarations && isRecorded && decideChange(snapshot, { selected: selection.selected, declarations });
  const change: ValuesChange = decided || { isAnswered: isKnown && isRecorded, needs: declarations ? [{}] : [] };
  const isAnswered = change.isAnswered && !acceptance.values?.isPending;
  const refusal = change.refusal ?? (head ? undefined : acceptance.values?.refusal);
  const answer = {
    observedVersion: values.requested?.version ?? (head && before?.observedVersion),
    refusal: refusal && truncate(refusal, maxMessageLength),
  };
  const changes = values.accepted?.changes.length ? values.accepted.changes : before?.changes;
  const isLost = selection && !selection.resolved && change.refusal !== undefined;
  return {
    ...change,
    needs: [...needs, ...change.needs],
    status: { ...before, ...(isAnswered && answer), changes },
    problem: isLost
      ? { reason: "ValuesLost", message: `nothing is repaired or applied: ${change.refusal}` }
      : undefined,
  };
}
