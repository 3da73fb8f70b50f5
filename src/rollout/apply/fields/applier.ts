// The requests that create or update one object: an apply if that is enough, and otherwise an update (PUT).
import { sameJson } from "../../../api/json.ts";
import { type KubeObject, refOf } from "../../../api/object.ts";
import type { KubeClient, WriteOptions } from "../../../kube/client.ts";
import { hasCode } from "../../../kube/errors.ts";
import { hasPath } from "../../../kube/fields.ts";
import type { Logger } from "../../../kube/log.ts";
import type { Manifest } from "../../../release/format/release.ts";
import { withhold } from "../../../release/values/withhold.ts";
import { replacementWithAdmissionFields } from "./admission-fields.ts";
import { applyBodyFor } from "./apply-body.ts";
import { type DesiredObject, isCustomResource } from "../../../desired/object.ts";
import { sealFor } from "./drift.ts";
import { isWatchedWhole } from "./trim.ts";
import { withManagedFieldsRestored } from "./restore-managed-fields.ts";
import { hasWipedManagedFields, preservingManager } from "./managers.ts";
import { hasUnwantedOwner } from "./owner-references.ts";
import { dependsOnValue, ownershipOf } from "./ownership.ts";
import { unlessRefused } from "../failures.ts";
import { replacementOf } from "./replacement.ts";
import { formatStamp, stampAnnotation, stampOf } from "../../../desired/stamp.ts";
import { valueDriftOf } from "./value-drift.ts";

/** The status codes with which an apply may refuse a body that a plain create or update would accept. */
const applyRefusalCodes = [400, 405, 415, 422, 500];

/** Logs a warning from the server. An unknown field is usually a typo that nothing else would reveal. */
export function logWarning(log: Logger, { key, file, secret }: Manifest, warning: string): void {
  const fields = [...warning.matchAll(/unknown field "(.*?)"/g)].map(([, field]) => field);
  if (fields.length > 0) log.warn({ object: key, file, fields }, "the server dropped unknown fields");
  else log.debug({ object: key, warning: withhold(warning, secret?.texts) }, "the server warns");
}

/** `onWritten` gets the object as the write left it, before anyone else can have changed it. */
type Options = WriteOptions & { onWritten?: (object: KubeObject) => void };

/** Writes one desired object. Each method returns the object as the server stored it. */
export class Applier {
  readonly #client: KubeClient;
  readonly #desired: DesiredObject;
  readonly #options: Options;

  constructor(client: KubeClient, desired: DesiredObject, options: Options) {
    this.#client = client;
    this.#desired = desired;
    this.#options = options;
  }

  /** Returns undefined if the object already exists. `body` may add Keelson's own annotations and finalizers. */
  async create(body = this.#desired.body): Promise<KubeObject | undefined> {
    const created = await this.#create(body, this.#options);
    return created && this.#seal(created);
  }

  /** Like `create`, for a `body` that carries others' values. If we owned those, the next write would drop them. */
  async createPreserving(body: KubeObject): Promise<KubeObject | undefined> {
    if (sameJson(body, this.#desired.body)) return this.create();
    const options = { ...this.#options, fieldManager: preservingManager, metadataOnly: false };
    const created = await this.#create(body, options);
    return created && this.replace(created);
  }

  /**
   * Tries one apply, based on the watch's copy. That is enough if fields only need to be set, and none removed. Returns
   * undefined if the caller must `replace` the object, whether or not the apply was sent.
   */
  async applyIfEnough(cached: KubeObject): Promise<KubeObject | undefined> {
    const desired = this.#desired;
    if (stampOf(cached)?.seal !== "" || hasWipedManagedFields(cached) || hasUnwantedOwner(desired.body, cached))
      return undefined;
    const before = ownershipOf(desired, cached);
    if (![...before.own, ...before.disallowed].every(({ path }) => hasPath(desired.body, path))) return undefined;
    const body = applyBodyFor(desired, cached, before);
    // The `resourceVersion` protects a value that someone is filling in right now.
    const applied = body && (await this.#tryApply(body, cached.metadata.resourceVersion, this.#options, [409]));
    if (!applied) return undefined;
    const after = ownershipOf(desired, applied);
    const isEnough =
      after.disallowed.length === 0 && after.reordered.length === 0 && !(await this.#leavesDrift(applied));
    return isEnough ? this.#seal(applied) : undefined;
  }

  /** `found` must be the whole object. Its `resourceVersion` guards the write. */
  async replace(found: KubeObject): Promise<KubeObject> {
    const [client, desired] = [this.#client, this.#desired];
    const live = await withManagedFieldsRestored({ client, desired, live: found });
    let replacement = await replacementWithAdmissionFields({ client, desired, live });
    if (this.#options.dryRun) return client.replace(replacement, this.#options);
    const valueDependent = ownershipOf(desired, replacement).allowed.filter(dependsOnValue);
    const options = valueDependent.length > 0 ? { ...this.#options, metadataOnly: false } : this.#options;
    // Whoever changes an atomic value owns all of it. Change it as `keelson-preserved` first, so that a controller's
    // additions do not become ours.
    if (valueDependent.some(({ byController, rule }) => byController && rule === "stated")) {
      const changed = await client.replace(replacement, { ...options, fieldManager: preservingManager });
      replacement = replacementOf(desired, changed, "All");
    }
    const replaced = await client.replace(replacement, options);
    // An update makes us the manager only of the fields that it changed. An apply also takes those with no manager.
    const ownership = ownershipOf(desired, replaced);
    const body = ownership.missing.length > 0 ? applyBodyFor(desired, replaced, ownership) : undefined;
    return this.#seal((body && (await this.#tryApply(body, replaced.metadata.resourceVersion, options))) ?? replaced);
  }

  /** An apply does not remove additions that have no manager. In a CRD it does, because its lists are atomic. */
  async #leavesDrift(live: KubeObject): Promise<boolean> {
    const update = { client: this.#client, desired: this.#desired, live };
    return isWatchedWhole(live) && (await valueDriftOf(update)) !== undefined;
  }

  async #create(body: KubeObject, options: WriteOptions): Promise<KubeObject | undefined> {
    try {
      // No stored object has `resourceVersion` 1, so this apply can only create. A POST would work too, but the server
      // delays it by two seconds if the CRD is new. Some aggregated servers cannot create by apply, and answer 404.
      const applied = await this.#tryApply(body, "1", options, isCustomResource(this.#desired) ? [] : [404]);
      return applied ?? (await this.#client.create(body, options));
    } catch (error) {
      if (hasCode(error, 409)) return undefined;
      throw error;
    }
  }

  #tryApply(
    body: KubeObject,
    resourceVersion: string | undefined,
    options: WriteOptions,
    extraRefusalCodes: number[] = [],
  ): Promise<KubeObject | undefined> {
    const guarded = { ...body, metadata: { ...body.metadata, resourceVersion } };
    return unlessRefused(this.#client.apply(guarded, options), [...applyRefusalCodes, ...extraRefusalCodes]);
  }

  /** Adds a seal to the stamp if needed. It describes `written`, so a change made in between still shows as drift. */
  async #seal(written: KubeObject): Promise<KubeObject> {
    this.#options.onWritten?.(written);
    const seal = sealFor(this.#desired, written);
    if (!seal || this.#options.dryRun) return written;
    const annotations = { [stampAnnotation]: formatStamp({ ...this.#desired.stamp, seal }) };
    const patch = { metadata: { uid: written.metadata.uid, annotations } };
    return this.#client.patch(refOf(written), patch, { metadataOnly: this.#options.metadataOnly });
  }
}
