import * as z from "zod";
import { canonicalJson, sameJson, valueAt } from "../../api/json.ts";
import { groupKind, type KubeObject, qualifiedName, refOf } from "../../api/object.ts";
import { hasCode } from "../../kube/errors.ts";
import type { Logger } from "../../kube/log.ts";
import { isNewer } from "../../kube/object-store.ts";
import type { CachedWatch } from "../cached-watch.ts";
import type { Client } from "../client.ts";
import type { InternalSyncContext } from "../controller.ts";
import { definitionOf } from "../define-kind.ts";
import { UsageError } from "../usage-error.ts";
import { nextStatus } from "./next-status.ts";
import type { Report } from "./report.ts";

const maxAttempts = 5;

/** The newest known version of the same object. The run itself may have written one. */
export function latest(watch: CachedWatch, object: KubeObject): KubeObject {
  const cached = watch.peek(qualifiedName(object.metadata));
  const isAhead = isNewer(cached?.metadata.resourceVersion, object.metadata.resourceVersion);
  return cached && isAhead && cached.metadata.uid === object.metadata.uid ? cached : object;
}

/** Writes the status of a reconciler's objects. */
export class ObjectStatusWriter {
  readonly #watch: CachedWatch;
  readonly #client: Client;
  readonly #now: () => number;
  readonly #schema: z.ZodObject | undefined;
  /** By key, the last report that the server did not store as it was sent, with what it stored. */
  readonly #altered = new Map<string, string>();
  #hasWarned = false;

  constructor(watch: CachedWatch, client: Client, now: () => number) {
    this.#watch = watch;
    this.#client = client;
    this.#now = now;
    const defined = definitionOf(watch.options);
    this.#schema = defined && z.object(defined.status?.shape ?? {}).partial();
  }

  /**
   * Returns whether the status changed. A conflict is retried here, since the report may hold something that another
   * run could not find out again, such as the id of what this one created.
   */
  async write(seen: KubeObject, report: Report, context: InternalSyncContext): Promise<boolean> {
    let base: KubeObject | undefined = latest(this.#watch, seen);
    for (let attempt = 1; base && base.metadata.uid === seen.metadata.uid; attempt++) {
      try {
        const stored = await this.#update(base, seen.metadata.generation, report, context.log);
        // After a conflict, the response also has someone else's change.
        if (stored && attempt === 1) context.seen(stored);
        return stored !== undefined;
      } catch (error) {
        if (!hasCode(error, 409) || attempt === maxAttempts) throw error;
        base = await this.#client.get(refOf(seen));
      }
    }
    return false;
  }

  forget(key: string): void {
    this.#altered.delete(key);
  }

  /** Returns the object as stored, or `undefined` if nothing had changed or the object has gone. */
  async #update(
    base: KubeObject,
    generation: number | undefined,
    report: Report,
    log: Logger,
  ): Promise<KubeObject | undefined> {
    const key = qualifiedName(base.metadata);
    const status = nextStatus({ stored: base["status"], report, generation, now: this.#now(), schema: this.#schema });
    const outcome = (object: KubeObject): string =>
      canonicalJson([generation, report.fields, [...report.conditions], object["status"]]);
    if (!status || (this.#altered.has(key) && this.#altered.get(key) === outcome(base))) return undefined;
    // An update costs the server less than a patch or an apply. Its uid and resourceVersion are preconditions.
    const next: KubeObject = { ...base, metadata: { ...base.metadata, managedFields: undefined }, status };
    const stored = await this.#client
      .replace(next, { subresource: "status" })
      .catch((error) => this.#ifGone(base, error));
    if (!stored || sameJson(stored["status"], status)) this.#altered.delete(key);
    else this.#altered.set(key, outcome(stored));
    const dropped = Object.keys(status).filter(
      (field) => (status[field] ?? undefined) !== undefined && valueAt(stored, "status", field) === undefined,
    );
    if (stored && dropped.length > 0 && !this.#hasWarned) {
      this.#hasWarned = true;
      log.warn({ fields: dropped }, "the server drops these fields of the status: add them to the CRD");
    }
    return stored;
  }

  /** A missing subresource gives the same 404 as a missing object. */
  async #ifGone(object: KubeObject, error: unknown): Promise<undefined> {
    if (!hasCode(error, 404)) throw error;
    const live = await this.#client.get(refOf(object), { metadataOnly: true });
    if (live?.metadata.uid !== object.metadata.uid) return undefined;
    throw new UsageError(
      `${groupKind(object)} has no status subresource: add one to its CRD, or set the reconciler's ownsStatus to false`,
    );
  }
}
