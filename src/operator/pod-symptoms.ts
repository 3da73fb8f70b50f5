import { isKind, kinds } from "../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef } from "../api/object.ts";
import { labelSelectorOf, selectorMatches } from "../api/pods.ts";
import type { ReportedVerdict } from "../api/release-state.ts";
import { messageOf } from "../api/text.ts";
import type { Symptom } from "../explain/diagnosis.ts";
import { podTrouble } from "../explain/evidence/pods.ts";
import { WorkQueue } from "../kube/queue.ts";
import type { OperatorContext } from "./context.ts";

/** By object key. `Unknown` until the pods have been read, and for a while after a symptom: a crashing pod runs at times. */
export type PodStates = ReadonlyMap<string, Symptom | "Fine" | "Unknown">;
/** Only pods created from `since` on count, because the update may be the cure for older ones. */
export type WantedPods = { owners: readonly ObjectRef[]; since: number };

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

/** Polls the pods of what an update waits for. Their owner's status shows a bad image late, or never. */
export class PodSymptoms {
  readonly #context: OperatorContext;
  readonly #queue: WorkQueue;
  readonly #owners = new Map<string, { ref: ObjectRef; state: Symptom | "Fine" | "Unknown"; troubledAt: number }>();
  #since = 0;

  constructor(context: OperatorContext) {
    this.#context = context;
    this.#queue = new WorkQueue({ run: (key) => this.#read(key), onFailure: () => {} });
  }

  snapshot(): PodStates {
    return new Map([...this.#owners].map(([key, { state }]) => [key, state]));
  }

  retain({ owners, since }: WantedPods): void {
    const wanted = new Map(owners.slice(0, maxOwners).map((ref) => [objectKey(ref), ref]));
    for (const key of this.#owners.keys()) if (!wanted.has(key) || since !== this.#since) this.#owners.delete(key);
    this.#since = since;
    for (const [key, ref] of wanted) {
      if (this.#owners.has(key)) continue;
      // The last process may have seen a symptom a moment ago.
      this.#owners.set(key, { ref, state: "Unknown", troubledAt: Date.now() });
      this.#queue.addAfter(key, firstReadMs);
    }
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  async #read(key: string): Promise<void> {
    const owner = this.#owners.get(key);
    if (!owner) return;
    const before = owner.state;
    try {
      const symptom = await this.#symptom(owner.ref);
      if (symptom) owner.troubledAt = Date.now();
      owner.state = symptom ?? (Date.now() - owner.troubledAt < recoveryMs ? "Unknown" : "Fine");
    } catch (error) {
      this.#context.log.debug({ object: key, error: messageOf(error) }, "cannot read the pods");
      owner.state = "Unknown";
    }
    if (owner.state !== before) this.#context.enqueue("now");
    this.#queue.addAfter(key, intervalMs);
  }

  async #symptom(ref: ObjectRef): Promise<Symptom | undefined> {
    const { client } = this.#context;
    const live = await client.get(ref);
    if (!live || isKind(live, kinds.pod)) return live && symptomOf(live, [live], this.#since, Date.now());
    const labelSelector = labelSelectorOf(live);
    const { items } = await client.list({ ...kinds.pod, namespace: ref.namespace, labelSelector });
    const pods = items.filter((pod) => selectorMatches(live, pod));
    return symptomOf(live, pods, this.#since, Date.now());
  }
}
