import { isJsonObject, type Json } from "../../api/json.ts";
import { type KubeObject, refOf } from "../../api/object.ts";
import type { KubeClient, WriteOptions } from "../../kube/client.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import { itemLabel, type PlainPath, resolves } from "../../kube/fields.ts";
import type { Content } from "./content.ts";
import { driftOf, sealFor } from "./drift.ts";
import { isEnforced, ownershipOf } from "./ownership.ts";
import { replacementOf } from "./replacement.ts";
import { formatStamp, stampAnnotation, stampOf } from "./stamp.ts";

/** What an apply answers to content that a plain create or update may well accept. */
const applyRefusals = [400, 405, 415, 422, 500];

/** Makes one object hold its content. Each method returns the object as it then is. */
export class ContentWriter {
  readonly #client: KubeClient;
  readonly #content: Content;
  readonly #options: WriteOptions;

  constructor(client: KubeClient, content: Content, options: WriteOptions) {
    this.#client = client;
    this.#content = content;
    this.#options = options;
  }

  /** Creates the object, unless it exists. */
  async create(): Promise<KubeObject | undefined> {
    const { body, schema } = this.#content;
    try {
      // No stored object has this version, so the apply can only create. A POST would do, but the server holds one
      // for two seconds when the CRD is new. Some aggregated servers cannot create by apply, and say 404.
      const applied = await this.#tryApply("1", schema === undefined ? [404] : []);
      return applied ?? (await this.#client.create(body, this.#options));
    } catch (error) {
      if (hasCode(error, 409)) return undefined;
      throw error;
    }
  }

  /** `seen` is the object as the watch has it. One that exists without our label is adopted, which `likelyExists` hastens. */
  async write(seen: KubeObject | undefined, likelyExists = false): Promise<KubeObject> {
    const quick = seen ? await this.#applyIfEnough(seen) : !likelyExists && (await this.create());
    if (quick) return this.#seal(quick);
    const live = await this.#client.get(refOf(this.#content.body));
    if (!live && likelyExists) return this.write(undefined);
    if (!live) throw new ApiError(409, "the object was deleted while it was being written", { reason: "Conflict" });
    const settled = live.metadata.deletionTimestamp || !driftOf(this.#content, live);
    return settled ? live : this.#seal(await this.#replace(live));
  }

  /** One apply is enough when it only has to set fields, and has none to remove. */
  async #applyIfEnough(seen: KubeObject): Promise<KubeObject | undefined> {
    const { body } = this.#content;
    if (stampOf(seen)?.seal !== "" || yieldsFields(this.#content, body, [])) return undefined;
    const before = ownershipOf(this.#content, seen);
    if (![...before.own, ...before.foreign].every(({ path }) => resolves(body, path))) return undefined;
    const applied = await this.#tryApply(undefined);
    const after = applied && ownershipOf(this.#content, applied);
    return after?.foreign.length === 0 && after.reordered.length === 0 ? applied : undefined;
  }

  async #replace(live: KubeObject): Promise<KubeObject> {
    const replaced = await this.#client.replace(replacementOf(this.#content, live), this.#options);
    // An update gives us only the fields that it changed. An apply claims those that had no owner.
    const unclaimed =
      ownershipOf(this.#content, replaced).lost.length > 0 && !yieldsFields(this.#content, this.#content.body, []);
    return (unclaimed && (await this.#tryApply(replaced.metadata.resourceVersion))) || replaced;
  }

  async #tryApply(resourceVersion: string | undefined, refusals: number[] = []): Promise<KubeObject | undefined> {
    const { body } = this.#content;
    try {
      return await this.#client.apply({ ...body, metadata: { ...body.metadata, resourceVersion } }, this.#options);
    } catch (error) {
      if (hasCode(error, ...applyRefusals, ...refusals)) return undefined;
      throw error;
    }
  }

  /** The seal describes `written`, so whatever anyone does to the object meanwhile still shows as drift. */
  async #seal(written: KubeObject): Promise<KubeObject> {
    const seal = sealFor(this.#content, written);
    if (!seal) return written;
    const annotations = { [stampAnnotation]: formatStamp({ ...this.#content.stamp, seal }) };
    const patch = { metadata: { uid: written.metadata.uid, annotations } };
    return this.#client.patch(refOf(written), patch, { metadataOnly: this.#options.metadataOnly });
  }
}

/** Whether the manifest sets a field that others decide, which an apply would take back from them. */
function yieldsFields(content: Content, value: Json | undefined, path: PlainPath): boolean {
  if (value === undefined) return false;
  if (!isEnforced(content, path)) return true;
  // The schema of a CRD is large, and nothing in it is delegated.
  if (path.at(-1) === "openAPIV3Schema") return false;
  if (Array.isArray(value)) return value.some((item) => yieldsFields(content, item, [...path, itemLabel(item)]));
  return (
    isJsonObject(value) && Object.entries(value).some(([key, part]) => yieldsFields(content, part, [...path, key]))
  );
}
