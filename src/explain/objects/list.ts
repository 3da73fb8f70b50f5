// Joins the objects that Keelson has published with its verdicts.
import { groupBy } from "../../api/group-by.ts";
import { kinds } from "../../api/kinds.ts";
import { decodeObjects, type ListedObject, objectListFormat, stateLetters } from "../../api/object-list.ts";
import { objectKey } from "../../api/object.ts";
import type { ReportedVerdict, RolloutReport } from "../../api/rollout-report.ts";
import { suspendedReason } from "../../api/suspensions.ts";
import { stepId } from "../../rollout/plan/plan.ts";
import { decodeRecord, isCurrent, keyOf } from "../../rollout/prune/record.ts";
import { undoneByRollback } from "../../updates/rollback.ts";
import { pauseText } from "../overview/text.ts";
import { pauseOf } from "../pauses.ts";
import { severityOf } from "../severity.ts";
import type { ClusterFacts } from "../state.ts";
import { cannotRead, unreadOf } from "../unread.ts";
import { type ObjectList, type ObjectState, type PlanObject, type WaitsFor, worstFirst } from "./object.ts";

type Step = ListedObject & { key: string; state: ObjectState; verdict?: ReportedVerdict };

const statesByLetter = new Map<string | undefined, ObjectState>([
  [stateLetters.Done, "Done"],
  [stateLetters.Queued, "Queued"],
  [stateLetters.Working, "Working"],
  [stateLetters.Waiting, "Waiting"],
  [stateLetters.Failed, "Failing"],
  [stateLetters.Overridden, "Overridden"],
  [stateLetters.NotDue, "Idle"],
]);

const without = (why: string): ObjectList => ({ objects: [], notice: `The list of objects ${why}.` });

export function objectListOf(cluster: ClusterFacts): ObjectList {
  const { report, releaseState } = cluster;
  const unread = releaseState ? undefined : cannotRead(unreadOf(cluster), kinds.releaseState);
  if (unread) return without(`is not known. ${unread}`);
  if (!releaseState) return without("is not published: only Keelson publishes it, and there is no ReleaseState");
  if (!report) return without("is not published for this release yet");
  if (!report.objects) return without("is not published: the operator is an older Keelson");
  const { format, names, states } = report.objects;
  if (format > objectListFormat) return without(`has format ${format}, which needs a newer Keelson to read`);
  const listed = decodeObjects(names);
  if (listed?.objects.length !== states.length) return without("is damaged");

  const verdicts = new Map(cluster.verdicts.map((one) => [stepId(objectKey(one.object), one.hook), one]));
  const steps = listed.objects.map((object, index): Step => {
    const key = objectKey(object.ref);
    const verdict = verdicts.get(stepId(key, object.hook));
    verdicts.delete(stepId(key, object.hook));
    const state = verdict ? verdictState(cluster, verdict) : publishedState(report, object, states[index]);
    return { ...object, key, state, verdict };
  });
  // The other verdicts are on objects that are being pruned, or that did not fit in the list.
  for (const verdict of verdicts.values()) {
    const { object: ref, file, runLevel, component, hook } = verdict;
    const state = verdictState(cluster, verdict);
    steps.push({ ref, file, runLevel, component, hook, key: objectKey(ref), state, verdict });
  }

  const waitsFor = waitsAmong(steps, cluster);
  const objects = steps.map((step): PlanObject => {
    const { ref, key, state, file, runLevel, component, hook, role, level } = step;
    return { key, ...ref, state, file, runLevel, component, hook, role, level, waitsFor: waitsFor(step) };
  });
  if (listed.total === states.length) return { objects: [...objects, ...dueRemovals(cluster, objects)] };
  return { objects, notice: `Only the first ${states.length} of ${listed.total} objects fit in ReleaseState.` };
}

/** What a rollback has yet to remove. That follows the last run level, and is no step of the plan. */
function dueRemovals({ history, releaseState }: ClusterFacts, listed: PlanObject[]): PlanObject[] {
  if (undoneByRollback(history).length === 0) return [];
  const keys = new Set(listed.map(({ key }) => key));
  const waitsFor = { text: "The last run level. The rollback then removes it, unless it has to stay as a leftover." };
  return (decodeRecord(releaseState?.status.written)?.entries ?? [])
    .filter((entry) => isCurrent(entry) && !entry.keep && !keys.has(keyOf(entry)))
    .map(({ ref, runLevel, component }) => ({
      key: objectKey(ref),
      ...ref,
      state: "Queued",
      file: "",
      runLevel,
      component,
      role: "Delete",
      waitsFor,
    }));
}

function verdictState(cluster: ClusterFacts, verdict: ReportedVerdict): ObjectState {
  if (verdict.reason === suspendedReason) return "Suspended";
  return severityOf(cluster, verdict) === "Failing" ? "Failing" : "Waiting";
}

function publishedState(report: RolloutReport, { stage = 0 }: ListedObject, letter: string | undefined): ObjectState {
  const state = statesByLetter.get(letter) ?? "Unknown";
  if (state === "Done" && stage > report.reached) return "Unchanged";
  // If every verdict fitted, this one was dropped because its operator has recovered since.
  return (state === "Waiting" || state === "Failing") && report.omitted === 0 ? "Working" : state;
}

/** What a step blocks. One that has no verdict blocks its component until it is done. */
function holdsOf({ verdict, state }: Step): ReportedVerdict["holds"] {
  return verdict?.holds ?? (["Working", "Waiting", "Failing"].includes(state) ? "Component" : "Nothing");
}

/** Follows the rules of `rollout/state/order.ts`, to name the step that holds a queued one back. */
function waitsAmong(steps: Step[], cluster: ClusterFacts): (step: Step) => WaitsFor | undefined {
  const holding = steps.filter((step) => step.stage !== undefined && holdsOf(step) !== "Nothing");
  const [barrier] = worstFirst(holding.filter(({ stage }) => stage === holding[0]?.stage));
  const inChain = new Map<Step, Step>();
  for (const chain of groupBy(steps, ({ stage, level, component }) => `${stage} ${level} ${component}`)) {
    let [blocking, unready]: (Step | undefined)[] = [];
    for (const step of chain) {
      const ahead = blocking ?? (step.hook?.startsWith("post-") ? unready : undefined);
      if (ahead) inChain.set(step, ahead);
      if (holdsOf(step) === "Component") blocking ??= step;
      if (step.verdict) unready ??= step;
    }
  }
  const pause = pauseOf(cluster);

  return (step) => {
    const { verdict, state, stage = 0 } = step;
    if (verdict) return { text: verdict.message, since: verdict.since || undefined };
    if (state === "Waiting" || state === "Failing") return { text: "The reason did not fit in ReleaseState." };
    if (state !== "Queued") return undefined;
    if (barrier && stage > (barrier.stage ?? 0)) {
      const what = barrier.runLevel && barrier.level !== step.level ? `Run level ${barrier.runLevel}` : "The barrier";
      return { text: `${what} ahead of it, which waits for`, object: barrier.key };
    }
    if (pause?.reached) return { text: pauseText(pause) };
    const ahead = inChain.get(step);
    return ahead
      ? { text: "An earlier object of its component:", object: ahead.key }
      : { text: "The steps ahead of it." };
  };
}
