// Plays what a cluster has besides its API server. It writes statuses, and never runs a container.
import { conditionOf } from "../../api/conditions.ts";
import { numberAt } from "../../api/json.ts";
import { isKind, kinds, releaseStateRef } from "../../api/kinds.ts";
import { groupKind, type KindRef, type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import { workloadKinds } from "../../api/readiness.ts";
import { ObjectCache } from "../../kube/cache.ts";
import { connect, type KubeClient } from "../../kube/client.ts";
import { watchCrds } from "../../kube/crd-watch.ts";
import { hasCode, notServed } from "../../kube/errors.ts";
import { createLogger } from "../../kube/log.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { podNeeds } from "../../release/format/pod-needs.ts";
import { kindsOf, watchableKinds } from "../served.ts";
import { collectIfOwnerless, finalize, finalizeNamespace, isOwnedBy } from "./deletion.ts";
import { playOperator, type Wait } from "./operators.ts";
import { playedStatus } from "./statuses.ts";
import { bindClaim, reclaimVolume, storageClassesOf, syncClaims } from "./storage.ts";
import { createIfMissing, patchStatus } from "./writes.ts";

export type PlayerOptions = {
  /**
   * Whether the pods of `user` wait until `need` exists. By default they wait for nothing, since what they lack may be
   * the work of a controller that does not run here.
   */
  mustExist?: (need: ObjectRef, user: ObjectRef) => boolean;
  /** Whether something else writes the status of this workload, Job or pod. */
  skips?: (object: KubeObject) => boolean;
};

const podKinds = [...workloadKinds, kinds.job, kinds.pod];
const playedKinds = [...podKinds, kinds.claim, kinds.volume, kinds.namespace];
/** These are watched only to be deleted with their owners. */
const dependentKinds = [kinds.configMap, kinds.secret, kinds.service, kinds.serviceAccount];
/** What a pod or a terminating namespace waits for is of any kind, and is not watched. */
const recheckMs = 200;
const log = createLogger("silent");

export async function startPlayer(kubeconfig: string, options: PlayerOptions = {}): Promise<Player> {
  const player = new Player(await connect({ kubeconfig }, "keelson-sandbox"), options);
  await player.ready;
  return player;
}

export class Player {
  readonly ready: Promise<unknown>;
  readonly #client: KubeClient;
  readonly #options: PlayerOptions;
  readonly #stopping = new AbortController();
  readonly #caches = new Map<string, ObjectCache>();
  /** The work for each key of the queue. */
  readonly #work = new Map<string, () => Promise<unknown>>();
  readonly #queue = new WorkQueue({ concurrency: 4, run: (key) => this.#run(key), onFailure: () => {} });

  constructor(client: KubeClient, options: PlayerOptions) {
    this.#client = client;
    this.#options = options;
    this.ready = Promise.all([...playedKinds, ...dependentKinds].map((kind) => this.#watch(kind)));
  }

  /** Watches every kind, present and future, so that any object is deleted with an owner of any kind. */
  collectAllKinds(): void {
    this.#add("kinds", async () => {
      const served = await watchableKinds(this.#client);
      // Events are many, and own nothing.
      for (const kind of served)
        if (kind.kind !== "Event" && !this.#caches.has(groupKind(kind))) void this.#watch(kind);
    });
  }

  /** Ends the waits that a Keelson in this cluster reports. */
  followReleaseState(): void {
    const { signal } = this.#stopping;
    const onChange = (state: KubeObject | undefined): void => {
      for (const wait of parseReleaseState(state).status.rollout?.verdicts ?? []) this.endWait(wait);
    };
    watchCrds(this.#client, log, signal);
    void new ObjectCache(this.#client, releaseStateRef, { log, signal, onChange }).ready;
  }

  /** Plays the operator of an object that Keelson waits for, if there is a way to. */
  endWait(wait: Wait): void {
    this.#add(`wait for ${objectKey(wait.object)}`, () => this.#playWait(wait));
  }

  /** Reads the cluster afresh, and plays it and these waits. Returns whether there was anything left to do. */
  async catchUp(waits: Wait[]): Promise<boolean> {
    await Promise.all([...this.#caches.values()].map((cache) => cache.check({})));
    const plays = [
      ...this.#objects().map((object) => this.#play(object)),
      ...waits.map((wait) => this.#playWait(wait)),
    ];
    // A write that the server refuses is not going to succeed. Any other may.
    const wrote = await Promise.all(plays.map((play) => play.catch((error) => !hasCode(error, 400, 403, 422))));
    return wrote.includes(true);
  }

  /** What keeps the pods of this workload, Job or pod from starting. */
  async missingFor(ref: ObjectRef): Promise<ObjectRef[]> {
    const live = isKind(ref, ...podKinds) ? await this.#client.get(ref) : undefined;
    return live && playedStatus(live) ? this.#missingFor(live) : [];
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#client.close();
    await this.#queue.stop();
  }

  async #watch(kind: KindRef): Promise<void> {
    const { signal } = this.#stopping;
    const onChange = (object?: KubeObject, previous?: KubeObject): void => this.#onChange(object, previous);
    const metadataOnly = !isKind(kind, ...playedKinds);
    const cache = new ObjectCache(this.#client, kind, { log, signal, onChange, metadataOnly });
    this.#caches.set(groupKind(kind), cache);
    await cache.ready;
    // An owner of this kind may have gone before the watch began.
    for (const object of this.#objects())
      if (object.metadata.ownerReferences?.some((owner) => isKind(owner, kind))) this.#playLater(object);
  }

  async #watchCustomKind(name: string): Promise<void> {
    const crd = await this.#client.get({ ...kinds.crd, name });
    const [kind] =
      crd && !crd.metadata.deletionTimestamp && conditionOf(crd, "Established", "True") ? kindsOf(crd) : [];
    if (!kind || this.#caches.get(groupKind(kind))?.selection.apiVersion === kind.apiVersion) return;
    await this.#client.discovery.refresh(kind.apiVersion);
    // Discovery follows the CRD after a moment, and the queue retries.
    if (!this.#client.discovery.lookup(kind)) throw notServed(kind);
    void this.#watch(kind);
  }

  #objects(): KubeObject[] {
    return [...this.#caches.values()].flatMap((cache) => cache.list());
  }

  #listed(kind: KindRef): KubeObject[] {
    return this.#caches.get(groupKind(kind))?.list() ?? [];
  }

  #add(key: string, work: () => Promise<unknown>, delayMs = 0): void {
    this.#work.set(key, work);
    if (delayMs > 0) this.#queue.addAfter(key, delayMs);
    else this.#queue.add(key);
  }

  async #run(key: string): Promise<void> {
    const work = this.#work.get(key);
    await work?.();
    if (this.#work.get(key) === work) this.#work.delete(key);
  }

  #playLater(object: KubeObject, delayMs?: number): void {
    const ref = refOf(object);
    const play = async (): Promise<unknown> => {
      const latest = this.#caches.get(groupKind(ref))?.get(ref);
      return latest && this.#play(latest);
    };
    this.#add(objectKey(ref), play, delayMs);
  }

  #onChange(object: KubeObject | undefined, previous: KubeObject | undefined): void {
    if (object) this.#playLater(object);
    if (object && isKind(object, kinds.crd))
      this.#add(`kind of ${object.metadata.name}`, () => this.#watchCustomKind(object.metadata.name));
    if (object && isKind(object, kinds.volume)) for (const claim of this.#listed(kinds.claim)) this.#playLater(claim);
    if (object && !previous && isKind(object, kinds.namespace) && !object.metadata.deletionTimestamp) {
      const account = { ...kinds.serviceAccount, metadata: { name: "default", namespace: object.metadata.name } };
      this.#add(`account of ${object.metadata.name}`, () => createIfMissing(this.#client, account));
    }
    if (!previous || previous.metadata.uid === object?.metadata.uid) return;
    for (const dependent of this.#objects()) if (isOwnedBy(dependent, previous)) this.#playLater(dependent);
    if (isKind(previous, kinds.claim))
      this.#add(`volume of ${previous.metadata.uid}`, () => reclaimVolume(this.#client, previous));
  }

  /** Returns whether it wrote. */
  async #play(object: KubeObject): Promise<boolean> {
    const client = this.#client;
    if (object.metadata.deletionTimestamp) {
      const dependents = this.#objects().filter((one) => isOwnedBy(one, object));
      if (!isKind(object, kinds.namespace)) return finalize(client, object, dependents);
      return finalizeNamespace(client, object).finally(() => this.#playLater(object, recheckMs));
    }
    if (await collectIfOwnerless(client, object)) return true;
    if (isKind(object, kinds.claim)) return bindClaim(client, object, this.#listed(kinds.volume));
    const status = isKind(object, ...podKinds) ? playedStatus(object) : undefined;
    if (!status || this.#options.skips?.(object)) return false;
    if ((await this.#missingFor(object)).length > 0) {
      this.#playLater(object, recheckMs);
      return false;
    }
    if (isKind(object, kinds.statefulSet)) await syncClaims(client, object);
    return Boolean(await patchStatus(client, object, status));
  }

  async #missingFor(user: KubeObject): Promise<ObjectRef[]> {
    if (numberAt(user, "spec", "replicas") === 0) return [];
    const needs = podNeeds(user);
    const claims = needs.flatMap(
      (need) => (isKind(need, kinds.claim) && this.#caches.get(groupKind(need))?.get(need)) || [],
    );
    const classes = [user, ...claims].flatMap(storageClassesOf).map((name) => ({ ...kinds.storageClass, name }));
    const awaited = [...needs, ...classes].filter((need) => this.#options.mustExist?.(need, refOf(user)));
    const found = await Promise.all(awaited.map((need) => this.#client.get(need, { metadataOnly: true })));
    return awaited.filter((_need, index) => !found[index]);
  }

  /** An operator reports only once its own pods have started. */
  async #playWait(wait: Wait): Promise<boolean> {
    const missing = await Promise.all((wait.workloads ?? []).map((workload) => this.missingFor(workload)));
    if (missing.flat().length === 0) return playOperator(this.#client, wait);
    this.#add(`wait for ${objectKey(wait.object)}`, () => this.#playWait(wait), recheckMs);
    return false;
  }
}
