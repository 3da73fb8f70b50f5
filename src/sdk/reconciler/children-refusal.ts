// What to do about a child that the server refuses, where its own message does not say.
import { valueAt } from "../../api/json.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";

type Refused = { manifest: KubeObject; live: KubeObject | undefined; owner: KubeObject; operator: string };

export function explainRefusal(error: unknown, refused: Refused): unknown {
  if (hasCode(error, 403)) return ownerRules(error, refused) ?? namespaceDeleted(error, refused) ?? error;
  return (hasCode(error, 422) && clashingItem(error, refused)) || error;
}

/** The admission plugin OwnerReferencesPermissionEnforcement, which OpenShift turns on, does not name the rule. */
function ownerRules(error: ApiError, { manifest, owner }: Refused): Error | undefined {
  if (!/cannot set (?:blockOwnerDeletion|an ownerRef)/.test(error.message)) return undefined;
  const rule = error.message.includes("blockOwnerDeletion")
    ? `"update" on the "finalizers" subresource of ${owner.kind}`
    : `"delete" on ${manifest.kind}`;
  const child = objectKey(refOf(manifest));
  return new Error(`cannot set the owner of ${child}: allow the operator ${rule}`, { cause: error });
}

/** The namespace waits for the owner's finalizer, so a cleanup that needs a new child can never finish. */
function namespaceDeleted({ causes }: ApiError, { manifest, owner }: Refused): Error | undefined {
  const reason = "NamespaceTerminating";
  if (!causes.some((cause) => cause.reason === reason)) return undefined;
  const problem = `${objectKey(refOf(manifest))} cannot be created, because its namespace is being deleted`;
  const advice = `: to give up the cleanup, remove the finalizer from ${objectKey(refOf(owner))}`;
  return new ApiError(403, problem + (owner.metadata.deletionTimestamp ? advice : ""), { reason, causes: [...causes] });
}

/** Whoever edits the key of a list item, such as a Service's port, owns a new item, which an apply cannot remove. */
function clashingItem(error: ApiError, { live, operator }: Refused): Error | undefined {
  const isClash = error.causes.some(
    ({ field, reason }) => field.endsWith("].name") && /Duplicate|Required/.test(reason),
  );
  const others = (live?.metadata.managedFields ?? [])
    .filter(
      ({ manager, fieldsV1 }) => manager !== operator && JSON.stringify(valueAt(fieldsV1, "f:spec"))?.includes('"k:'),
    )
    .map(({ manager }) => manager);
  if (!live || !isClash || others.length === 0) return undefined;
  return new Error(
    `${objectKey(refOf(live))} has list items from ${others.join(" and ")}, which an apply keeps; remove the one that clashes`,
    { cause: error },
  );
}
