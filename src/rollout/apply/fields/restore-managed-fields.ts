// Some backup tools wipe `managedFields`. The server then stops tracking the object's fields, and nothing shows which
// are the release's and which a controller's.
import type { Json } from "../../../api/json.ts";
import type { KubeObject } from "../../../api/object.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { type FieldPath, type Member, childAt, hasPath, toFieldSet } from "../../../kube/fields.ts";
import { type DesiredObject, encodeStringData, isCustomResource } from "../../../desired/object.ts";
import { isDefault } from "./server-defaults.ts";
import type { FieldRule } from "../../../desired/field-rules.ts";
import { fieldAt, isBlank } from "../../../desired/field.ts";
import { fieldManager } from "../../../desired/stamp.ts";
import { hasWipedManagedFields, membersIn, preservingManager, unknownManager } from "./managers.ts";
import { unlessRefused } from "../failures.ts";

/** An object as it is and as it should be. `live` is the whole object, and not the watch's copy. */
export type ObjectUpdate = { client: KubeClient; desired: DesiredObject; live: KubeObject };

/**
 * `live` with its `managedFields` rebuilt, if they were wiped. What a controller may have set goes to
 * `keelson-preserved`, and what only the previous manifest had goes to `keelson`. A replacement then takes back the
 * fields that the release decides.
 */
export async function withManagedFieldsRestored({ client, desired, live }: ObjectUpdate): Promise<KubeObject> {
  if (!hasWipedManagedFields(live)) return live;
  // Only the server knows the merge keys of lists and which values are atomic, so a dry run lists the fields.
  const dryRun = client.apply(desired.body, { dryRun: true, metadataOnly: true });
  const entries = (await unlessRefused(dryRun, [400, 403, 405, 415, 422, 500]))?.metadata.managedFields ?? [];
  const applied = membersIn(entries, "Keelson");
  const unknown = membersIn(entries.filter(({ manager }) => manager === unknownManager));

  const liveValue = (path: FieldPath): Json | undefined => path.reduce<Json | undefined>(childAt, live);
  const ruleFor = (path: FieldPath): FieldRule => desired.ruleFor(fieldAt(desired.body, path));
  // Zero replicas with no manager count as set by a person, and must stay unowned to be undone.
  const isScaledToZero = ({ path }: Member): boolean => ruleFor(path) === "replicas" && liveValue(path) === 0;
  // A replacement keeps a custom resource's unowned fields anyway, but resets a built-in kind's to their defaults.
  const needsPreserving = ({ path, isLeaf }: Member): boolean => {
    if (isCustomResource(desired) || ruleFor(path) !== "absent") return false;
    const last = path.at(-1) ?? "";
    return isLeaf ? !isDefault(last.slice(2), liveValue(path), liveValue(path.slice(0, -1))) : last.startsWith("k:");
  };
  const previous = structuredClone(desired.previous);
  if (previous) encodeStringData(previous);
  // A field that the previous manifest left blank belongs to whoever filled it in.
  const wasOurs = (path: FieldPath): boolean =>
    previous !== undefined &&
    hasPath(previous, path) &&
    (!isBlank(fieldAt(previous, path).stated) || isBlank(liveValue(path)));

  const dropped = new Set(unknown.filter(({ path }) => wasOurs(path) && !hasPath(desired.body, path)));
  const preserved = [
    ...unknown.filter((member) => !dropped.has(member) && needsPreserving(member)),
    ...applied.filter((member) => !isScaledToZero(member)),
  ];
  if (preserved.length === 0) return live;
  const entry = { operation: "Update", apiVersion: desired.body.apiVersion, fieldsType: "FieldsV1" };
  const managedFields = [
    ...(live.metadata.managedFields ?? []).filter(({ manager }) => manager !== unknownManager),
    { manager: preservingManager, ...entry, fieldsV1: toFieldSet(preserved) },
    ...(dropped.size > 0 ? [{ manager: fieldManager, ...entry, fieldsV1: toFieldSet([...dropped]) }] : []),
  ];
  return { ...live, metadata: { ...live.metadata, managedFields } };
}
