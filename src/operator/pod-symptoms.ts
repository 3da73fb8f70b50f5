import { isKind, kinds } from "../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef } from "../api/object.ts";
import { labelSelectorOf, selectorMatches } from "../api/pods.ts";
import type { ReportedVerdict } from "../api/rollout-report.ts";
import { messageOf } from "../api/text.ts";
import type { Symptom } from "../explain/diagnosis.ts";
import { podTrouble } from "../explain/evidence/pods.ts";
import { WorkQueue } from "../kube/queue.ts";
import type { OperatorContext } from "./context.ts";

/** By object key. `Unknown` until the pods have been read, and for a while after a symptom: a crashing pod runs at times. */
export type PodStates = ReadonlyMap<string, Symptom | "Fine" | "Unknown">;
/** By object key, from {@link stallOf}. */
export type StalledPods = ReadonlyMap<string, Symptom>;
/** Only pods created from `since` on count, because the update may be the cure for older ones. */
export type WantedPods = { owners: readonly ObjectRef[]; since: number };

/** `stalls` has the results of the last two reads, since an old pod may crash once. */
type Owner = {
  ref: ObjectRef;
  state: Symptom | "Fine" | "Unknown";
  troubledAt: number;
  stalls: (Symptom | undefined)[];
};

const firstReadMs = 3_000;
const intervalMs = 15_000;
const recoveryMs = 2 * 60_000;
/** A Deployment's default progress deadline, for the kinds that have none. */
const readyDeadlineMs = 10 * 60_000;
const maxOwners = 20;

export const awaitsPods = ({ reason }: ReportedVerdict): boolean =>
  reason === "WorkloadRollingOut" || reason === "JobRunning";

/** What is wrong with the new pods of a workload or Job. A pod that has exited is left to the Job's own retries. */
export function symptomOf(owner: KubeObject, pods: KubeObject[], since: number, now: number): Symptom | undefined {
  const symptoms = pods.flatMap((pod) => {
    const createdAt = Date.parse(pod.metadata.creationTimestamp ?? "");
    const symptom = createdAt >= since && !pod.metadata.deletionTimestamp ? podTrouble(pod)?.symptom : undefined;
    const isLate = isKind(owner, kinds.statefulSet, kinds.daemonSet) && now - createdAt >= readyDeadlineMs;
    return !symptom || symptom === "Exited" || (symptom === "NotReady" && !isLate) ? [] : [symptom];
  });
  return symptoms[0];
}

/**
 * What still keeps a new pod from running after a Deployment would have given up. A pod that runs may be starting slowly,
 * and a Job counts its own crashes.
 */
export function stallOf(owner: KubeObject, pods: KubeObject[], since: number, now: number): Symptom | undefined {
  if (isKind(owner, kinds.deployment)) return undefined;
  const mayCrash = isKind(owner, kinds.job);
  return pods
    .filter(({ metadata }) => now - Date.parse(metadata.creationTimestamp ?? "") >= readyDeadlineMs)
    .map((pod) => symptomOf(owner, [pod], since, now))
    .find((symptom) => symptom && symptom !== "NotReady" && !(mayCrash && symptom === "CrashLoop"));
}

/** Polls the pods of what an update waits for. Their owner's status shows a bad image late, or never. */
export class PodSymptoms {
  readonly #context: OperatorContext;
  readonly #queue: WorkQueue;
  readonly #owners = new Map<string, Owner>();
  #since = 0;

  constructor(context: OperatorContext) {
    this.#context = context;
    this.#queue = new WorkQueue({ run: (key) => this.#read(key), onFailure: () => {} });
  }

  snapshot(): PodStates {
    return new Map([...this.#owners].map(([key, { state }]) => [key, state]));
  }

  stalled(): StalledPods {
    const owners = [...this.#owners];
    return new Map(owners.flatMap(([key, { stalls }]) => (stalls[0] && stalls[1] ? [[key, stalls[0]]] : [])));
  }

  retain({ owners, since }: WantedPods): void {
    const wanted = new Map(owners.slice(0, maxOwners).map((ref) => [objectKey(ref), ref]));
    for (const key of this.#owners.keys()) if (!wanted.has(key) || since !== this.#since) this.#owners.delete(key);
    this.#since = since;
    for (const [key, ref] of wanted) {
      if (this.#owners.has(key)) continue;
      // The last process may have seen a symptom a moment ago.
      this.#owners.set(key, { ref, state: "Unknown", troubledAt: Date.now(), stalls: [] });
      this.#queue.addAfter(key, firstReadMs);
    }
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  async #read(key: string): Promise<void> {
    const owner = this.#owners.get(key);
    if (!owner) return;
    const before = [owner.state, ...owner.stalls].join();
    try {
      const { live, pods } = await this.#podsOf(owner.ref);
      const [symptom, stall] = [symptomOf, stallOf].map((find) => live && find(live, pods, this.#since, Date.now()));
      owner.stalls = [stall, owner.stalls[0]];
      if (symptom) owner.troubledAt = Date.now();
      owner.state = symptom ?? (Date.now() - owner.troubledAt < recoveryMs ? "Unknown" : "Fine");
    } catch (error) {
      this.#context.log.debug({ object: key, error: messageOf(error) }, "cannot read the pods");
      owner.state = "Unknown";
      owner.stalls = [];
    }
    if ([owner.state, ...owner.stalls].join() !== before) this.#context.enqueue("now");
    this.#queue.addAfter(key, intervalMs);
  }

  async #podsOf(ref: ObjectRef): Promise<{ live: KubeObject | undefined; pods: KubeObject[] }> {
    const { client } = this.#context;
    const live = await client.get(ref);
    if (!live || isKind(live, kinds.pod)) return { live, pods: live ? [live] : [] };
    const labelSelector = labelSelectorOf(live);
    const { items } = await client.list({ ...kinds.pod, namespace: ref.namespace, labelSelector });
    return { live, pods: items.filter((pod) => selectorMatches(live, pod)) };
  }
}
