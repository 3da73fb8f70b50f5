// For a kind with a status subresource, the server silently ignores `status` in a write to the object, and most other
// fields in a write to the subresource.
import { isJsonObject, type Json, type JsonObject, stringAt, valueAt } from "../../api/json.ts";
import { groupKind, type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ApiError, hasCode, isNotServed } from "../../kube/errors.ts";
import type { WriteOptions } from "../client.ts";
import { UsageError } from "../usage-error.ts";

/** `fields` are the top-level fields that the write is clearly meant to change. */
export type Write = { verb: string; ref: ObjectRef; body: JsonObject; fields: string[]; options: WriteOptions };

/** An object that was read carries all its fields, whether or not they were changed. */
export function wasRead(body: JsonObject): boolean {
  return body["kind"] !== undefined && stringAt(body, "metadata", "uid") !== undefined;
}

function advice({ verb, options }: Write, what: string, field: string): string {
  const fix = options.subresource
    ? 'write that in a separate call, without the option "subresource"'
    : 'write that in a separate call, with the option { subresource: "status" }';
  return `the server ignores ${field} in this ${verb} of ${what}, as the kind has a status subresource: ${fix}`;
}

async function hasStatusSubresource({ discovery }: KubeClient, ref: ObjectRef, reread: boolean): Promise<boolean> {
  if (reread) await discovery.refresh(ref.apiVersion);
  return (await discovery.resolve(ref))?.hasStatus ?? false;
}

/** Throws if the write is meant for a field that the server would ignore. */
export async function refuseIgnoredFields(kube: KubeClient, write: Write): Promise<void> {
  const { ref, fields, options } = write;
  if (options.subresource && options.subresource !== "status") return;
  const ignored = fields.find((field) => (field === "status") !== Boolean(options.subresource));
  // The CRD may have changed since discovery was read.
  if (ignored && (await hasStatusSubresource(kube, ref, false)) && (await hasStatusSubresource(kube, ref, true)))
    throw new UsageError(advice(write, objectKey(ref), ignored));
}

/** Rethrows the error of a write. The server answers for a missing subresource that the object was not found. */
export async function explainNotFound(kube: KubeClient, { ref, options }: Write, error: unknown): Promise<never> {
  if (options.subresource !== "status" || !hasCode(error, 404) || isNotServed(error)) throw error;
  if (await hasStatusSubresource(kube, ref, !kube.discovery.lookup(ref)?.hasStatus)) throw error;
  const fix = 'add one to its CRD, or write without the option "subresource"';
  throw new ApiError(404, `${groupKind(ref)} has no status subresource: ${fix}`, { reason: error.reason });
}

/**
 * For what only the response shows: a whole object's status may be unchanged, and some kinds take a status at creation,
 * or labels with their status. A copy of another object, or the first of two writes of one, is ignored in part without
 * being a mistake, so that gets only a warning.
 */
export async function reportIgnoredFields(kube: KubeClient, write: Write, stored: KubeObject): Promise<void> {
  const { verb, ref, body, options } = write;
  if (options.metadataOnly || (options.subresource && options.subresource !== "status")) return;
  const paths = options.subresource
    ? ["spec", "metadata.labels", "metadata.annotations", "metadata.finalizers"]
    : ["status"];
  const ignored = paths.find(
    (path) => !isWithin(valueAt(body, ...path.split(".")), valueAt(stored, ...path.split("."))),
  );
  if (!ignored || !(await hasStatusSubresource(kube, ref, !kube.discovery.lookup(ref)?.hasStatus))) return;
  // Without a version as its precondition, the difference may be someone else's later change.
  const version = stringAt(body, "metadata", "resourceVersion");
  // An apply makes a new version even if it changes no field, because it takes ownership.
  const isMistake = wasRead(body)
    ? version && (verb === "apply" || version === stored.metadata.resourceVersion)
    : verb === "patch";
  if (isMistake) throw new UsageError(advice(write, objectKey(refOf(stored)), ignored));
  kube.requests.warn(advice(write, `a ${ref.kind}`, ignored));
}

/** Whether `stored` has all that `sent` states. Generated manifests have empty values, which state nothing. */
export function isWithin(sent: Json | undefined, stored: Json | undefined): boolean {
  if (Array.isArray(sent))
    return sent.every((item, at) => isWithin(item, Array.isArray(stored) ? stored[at] : undefined));
  if (isJsonObject(sent)) return Object.entries(sent).every(([key, value]) => isWithin(value, valueAt(stored, key)));
  return sent === undefined || sent === stored || (!sent && !stored);
}
