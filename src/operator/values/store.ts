import { sameJson } from "../../api/json.ts";
import { type KubeObject, type ObjectRef } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import {
  type AcceptedValues,
  acceptedValuesRef,
  acceptedValuesSecret,
  noAcceptedValues,
  parseAcceptedValues,
} from "../../desired/values/accepted.ts";
import { parseRequestedValues, requestedValuesRef, requestedValuesSecret } from "../../desired/values/requested.ts";
import { ObjectCache } from "../../kube/cache.ts";
import { hasCode } from "../../kube/errors.ts";
import { writeEnsuringNamespace } from "../../kube/namespace.ts";
import { BackgroundWrites, restoreDelayMs } from "../background-writes.ts";
import type { OperatorContext } from "../context.ts";
import type { NewProblem } from "../status/problems.ts";
import type { ValuesNeeds, ValuesSnapshot } from "./snapshot.ts";

/** The work queue's keys, which failures quote. */
const keys = { accepted: "the Secret of accepted values", requested: "the Secret of requested values" };

/** Watches the Secrets of requested and accepted values, writes the second, and restores either if it is deleted. */
export class ValuesStore {
  readonly #context: OperatorContext;
  readonly #refs: Record<keyof typeof keys, ObjectRef>;
  readonly #caches: Record<keyof typeof keys, ObjectCache>;
  readonly #writes: BackgroundWrites;
  readonly #watching = new AbortController();
  readonly #onStored: (before: AcceptedValues, after: AcceptedValues) => void;
  /** Read once. From then on this process is its only writer, and the Secret is kept equal to it. */
  #accepted: AcceptedValues | undefined;
  #error: string | undefined;
  #next: AcceptedValues | undefined;
  /** The requested Secret as it last was. It applies until a deleted one has been restored. */
  #lastRequested: KubeObject | undefined;
  #missingSince: number | undefined;
  #generation: { wanted?: number; read?: number } = {};

  constructor(context: OperatorContext, onStored: (before: AcceptedValues, after: AcceptedValues) => void) {
    const { client, log, options, enqueue } = context;
    this.#context = context;
    this.#onStored = onStored;
    this.#refs = { accepted: acceptedValuesRef(options.namespace), requested: requestedValuesRef(options.namespace) };
    const run = (key: string): Promise<void> => (key === keys.accepted ? this.#syncAccepted() : this.#syncRequested());
    this.#writes = new BackgroundWrites(context, run, () => enqueue("now"));
    const watching = { log, signal: this.#watching.signal, onState: () => this.#onChange() };
    const onRequested = (object: KubeObject | undefined): void => {
      this.#lastRequested = object ?? this.#lastRequested;
      this.#onChange();
    };
    this.#caches = {
      accepted: new ObjectCache(client, this.#refs.accepted, { ...watching, onChange: () => this.#onChange() }),
      requested: new ObjectCache(client, this.#refs.requested, { ...watching, onChange: onRequested }),
    };
  }

  get problems(): NewProblem[] {
    return this.#writes.problems;
  }

  get accepted(): AcceptedValues | undefined {
    return this.#accepted;
  }

  snapshot(): Pick<ValuesSnapshot, "accepted" | "error" | "requested"> {
    const isRead = this.#caches.requested.synced && this.#accepted !== undefined;
    return { accepted: this.#accepted, error: this.#error, requested: isRead ? this.#requested() : undefined };
  }

  /** Commands write values and then the request for an update, but the two watches may show them in either order. */
  readAgainFor(generation: number): void {
    if (this.#generation.wanted === generation) return;
    this.#generation.wanted = generation;
    this.#writes.add(keys.requested);
  }

  /** What was decided on an outdated record is dropped. */
  setNext(store: ValuesNeeds["store"]): void {
    const next = store?.base === this.#accepted ? store?.next : undefined;
    // A write that is failing keeps its backoff.
    if (next && !this.#next) this.#writes.add(keys.accepted);
    this.#next = next;
  }

  stop(): Promise<void> {
    this.#watching.abort();
    return this.#writes.stop();
  }

  #live(name: keyof typeof keys): KubeObject | undefined {
    return this.#caches[name].get(this.#refs[name]);
  }

  #requested(): ValuesSnapshot["requested"] {
    const secret = this.#requestedOrCopy();
    const read = { version: secret?.metadata.resourceVersion, generation: this.#generation.read };
    try {
      return { ...read, values: parseRequestedValues(secret) };
    } catch (error) {
      return { ...read, error: messageOf(error) };
    }
  }

  #requestedOrCopy(): KubeObject | undefined {
    const copy = this.#accepted?.requested;
    return this.#lastRequested ?? (copy && requestedValuesSecret(this.#context.options.namespace, copy));
  }

  #onChange(): void {
    if (!this.#accepted && this.#caches.accepted.synced) this.#readAccepted();
    if (this.#accepted) this.#writes.add(keys.accepted);
    const isMissing = this.#caches.requested.synced && !this.#live("requested") && this.#requestedOrCopy();
    this.#missingSince = isMissing ? (this.#missingSince ?? performance.now()) : undefined;
    if (isMissing) this.#writes.add(keys.requested);
    this.#context.enqueue("now");
  }

  /** One that cannot be read is never overwritten: it may be from a newer Keelson, and hold the only copy of a key. */
  #readAccepted(): void {
    const live = this.#live("accepted");
    try {
      this.#accepted = live ? parseAcceptedValues(live) : noAcceptedValues();
      this.#error = undefined;
    } catch (error) {
      this.#error = messageOf(error);
    }
  }

  async #syncAccepted(): Promise<void> {
    const { client, log, options } = this.#context;
    const [before, next, live] = [this.#accepted, this.#next, this.#live("accepted")];
    const wanted = next ?? before;
    if (!before || !wanted || wanted.revisions.length === 0 || !this.#caches.accepted.synced) return;
    if (!holds(live, wanted)) {
      const body = acceptedValuesSecret(options.namespace, wanted);
      const metadata = { ...live?.metadata, ...body.metadata };
      this.#caches.accepted.record(await (live ? client.replace({ ...body, metadata }) : this.#create(body)));
      if (!next) log.info({}, "restored the accepted values");
    }
    if (!next) return;
    [this.#accepted, this.#next] = [next, undefined];
    this.#onStored(before, next);
  }

  /** Without this, the next `keelson values set` would start from nothing, and put every other value back to its default. */
  async #syncRequested(): Promise<void> {
    const { client, log } = this.#context;
    const { wanted } = this.#generation;
    const live = await client.get(this.#refs.requested);
    if (live) this.#caches.requested.record(live);
    this.#generation.read = wanted;
    const last = this.#requestedOrCopy();
    if (live || !last || this.#missingSince === undefined) return;
    const waitMs = this.#missingSince + restoreDelayMs - performance.now();
    if (waitMs > 0) return this.#writes.add(keys.requested, waitMs);
    const { name, namespace, labels, annotations } = last.metadata;
    try {
      this.#caches.requested.record(
        await this.#create({ ...last, metadata: { name, namespace, labels, annotations } }),
      );
      log.info({}, "restored the requested values");
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
    }
  }

  #create(secret: KubeObject): Promise<KubeObject> {
    const { client, options } = this.#context;
    return writeEnsuringNamespace(client, options.namespace, () => client.create(secret));
  }
}

/** By content, since another build of Node.js may compress to other bytes. */
function holds(live: KubeObject | undefined, accepted: AcceptedValues): boolean {
  try {
    return live !== undefined && sameJson(parseAcceptedValues(live), accepted);
  } catch {
    return false;
  }
}
