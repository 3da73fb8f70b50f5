import { AsyncLocalStorage } from "node:async_hooks";
import { type Json, numberAt, stringAt, valueAt } from "../../api/json.ts";
import { groupKind, type KubeObject, refOf } from "../../api/object.ts";
import type { Write } from "../../kube/client.ts";
import type { Run } from "./run.ts";

/** `version` is the resourceVersion of the event, which a removal has too. */
export type Change = { object: KubeObject | undefined; previous: KubeObject | undefined; version: string | undefined };

type Finished = Pick<Write, "fieldManager" | "subresource"> & { run: Run; at: number };
type InFlight = { namespace: string | undefined; done: Promise<void> };

/** How long after a write's response its watch event is still recognised. */
const rememberMs = 60_000;

/** Tells the changes that this operator made from those of others, and finds the run that made each. */
export class OwnWrites {
  readonly #current = new AsyncLocalStorage<Run>();
  /** By kind and name. */
  readonly #inFlight = new Map<string, Set<InFlight>>();
  /** By uid and resourceVersion, or by uid alone for a write that removed its object. Oldest first. */
  readonly #finished = new Map<string, Finished>();
  #cleanUp: NodeJS.Timeout | undefined;

  /** Attributes the writes of `work`, and of anything that it starts, to `run`. */
  during<T>(run: Run, work: () => T): T {
    return this.#current.run(run, work);
  }

  /** A write that belongs to no run counts as someone else's. */
  track(write: Write, run = this.#current.getStore()): void {
    if (!run) return;
    const name = `${groupKind(write.ref)} ${write.ref.name ?? ""}`;
    const writes = this.#inFlight.get(name) ?? new Set();
    const end = (response?: Json): void => {
      writes.delete(entry);
      if (writes.size === 0) this.#inFlight.delete(name);
      if (response) this.#remember(write, response, run);
    };
    const entry = { namespace: write.ref.namespace, done: write.response.then(end, () => end()) };
    this.#inFlight.set(name, writes.add(entry));
  }

  /** Calls back with the run that made the change, if any. An event that overtakes a response waits for it. */
  attribute(change: Change, callback: (writer: Run | undefined) => void): void {
    const known = this.#writerOf(change);
    const pending = known ? [] : this.#inFlightTo(change.object ?? change.previous);
    if (pending.length === 0) callback(known);
    else void Promise.all(pending).then(() => callback(this.#writerOf(change)));
  }

  #inFlightTo(object: KubeObject | undefined): Promise<void>[] {
    if (!object || this.#inFlight.size === 0) return [];
    const { name, namespace } = refOf(object);
    // A create with `generateName` has no name yet.
    return [name, ""]
      .flatMap((each) => [...(this.#inFlight.get(`${groupKind(object)} ${each}`) ?? [])])
      .filter((write) => !namespace || namespace === (write.namespace || "default"))
      .map(({ done }) => done);
  }

  #remember({ verb, fieldManager, subresource }: Write, response: Json, run: Run): void {
    const finished = { fieldManager, subresource, run, at: performance.now() };
    const metadata = valueAt(response, "metadata");
    // A delete answers with the object, or with a Status once the object has gone.
    const uid = stringAt(metadata, "uid") ?? stringAt(response, "details", "uid");
    const isHeld = valueAt(metadata, "finalizers") || numberAt(metadata, "deletionGracePeriodSeconds");
    const isGone = !isHeld && (verb === "DELETE" || stringAt(metadata, "deletionTimestamp"));
    // A write that changes nothing answers with an older version, which stays with the run that wrote it.
    for (const key of [`${uid}/${stringAt(metadata, "resourceVersion")}`, ...(isGone ? [`${uid}`] : [])])
      if (!this.#finished.has(key)) this.#finished.set(key, finished);
    if (!this.#cleanUp) this.#cleanUp = setTimeout(() => this.#forgetOld(), rememberMs).unref();
  }

  #forgetOld(): void {
    for (const [key, { at }] of this.#finished) if (performance.now() - at >= rememberMs) this.#finished.delete(key);
    this.#cleanUp = this.#finished.size > 0 ? setTimeout(() => this.#forgetOld(), rememberMs).unref() : undefined;
  }

  #writerOf({ object, previous, version }: Change): Run | undefined {
    const uid = (object ?? previous)?.metadata.uid;
    const isEnding = !object || (object.metadata.deletionTimestamp && !previous?.metadata.deletionTimestamp);
    const write = this.#finished.get(`${uid}/${version}`) ?? (isEnding ? this.#finished.get(`${uid}`) : undefined);
    return write && !(object && previous && includesOthers(write, object, previous)) ? write.run : undefined;
  }
}

/** The response to a write also brings any change by others that the watch has yet to report. */
function includesOthers(write: Finished, { metadata }: KubeObject, { metadata: before }: KubeObject): boolean {
  if (metadata.uid !== before.uid) return false;
  if (write.subresource === "status" && metadata.generation !== before.generation) return true;
  return (metadata.managedFields ?? []).some(
    ({ manager, time }) =>
      manager !== write.fieldManager &&
      !before.managedFields?.some((entry) => entry.manager === manager && entry.time === time),
  );
}
