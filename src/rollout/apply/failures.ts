import { refusalIn } from "../../api/admission.ts";
import { valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KubeObject, qualifiedName } from "../../api/object.ts";
import { messageOf, truncate } from "../../api/text.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import { annotationKeys } from "../../release/format/annotations.ts";
import type { Manifest } from "../../release/format/release.ts";
import { withhold } from "../../release/values/withhold.ts";
import { includesAll } from "./fields/list-items.ts";
import { DataLossError, describeLosses } from "../data-loss/loss.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { admissionAdvice, exemptCommand } from "../remedies.ts";

const reasonsByCode: Record<number, string | undefined> = {
  0: "ClusterDown",
  401: "ClusterUnauthorized",
  403: "ResourceForbidden",
  404: "ResourceNotFound",
  409: "ResourceConflict",
  422: "ResourceInvalid",
  429: "ClusterOverloaded",
  500: "ClusterError",
  503: "ClusterDown",
  504: "ClusterDown",
};

/** The kinds that are known to hold no data. Only for these does a message advise deleting the object. */
const statelessKinds = new Set([
  "CSIDriver.storage.k8s.io",
  "ClusterRoleBinding.rbac.authorization.k8s.io",
  "DaemonSet.apps",
  "Deployment.apps",
  "IngressClass.networking.k8s.io",
  "Job.batch",
  "PriorityClass.scheduling.k8s.io",
  "RoleBinding.rbac.authorization.k8s.io",
  "RuntimeClass.node.k8s.io",
  "Service",
  "StorageClass.storage.k8s.io",
]);

/**
 * The fields that the server refused to change. Empty if it has any other objection, since recreating the object would
 * then fail too. Each kind has its own wording.
 */
export function immutableFields(error: unknown): string[] {
  const immutable = /immutable|cannot change|may not change|may not be changed|updates to .* are forbidden/;
  return hasCode(error, 422) && error.causes.every(({ message }) => immutable.test(message))
    ? [...new Set(error.causes.map(({ field }) => field))]
    : [];
}

/** The same fields as `keelson exempt` takes them: a list counts as a whole. */
export function immutablePaths(error: unknown): string[] {
  return immutableFields(error).map((field) => field.replace(/\[.*/, ""));
}

/** Returns an error by which the server refused one request, so that the others are still worth making. Throws any other. */
export function refusalOf(error: unknown): Error {
  if (hasCode(error, 400, 403, 404, 405, 413, 415, 422, 500, 503, 504)) return error;
  throw error;
}

/** The response, or undefined if the server refuses the request with one of these status codes. */
export function unlessRefused<T>(request: Promise<T>, codes: number[]): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  });
}

const claimSize = "spec.resources.requests.storage";

/** The server answers 403 if a claim's storage class allows no expansion, although no permission is missing. */
export function cannotGrow(error: unknown): boolean {
  return hasCode(error, 403) && error.message.includes("can be resized");
}

/** An unknown field or a value of the wrong type gets a 400, or a 500 in a server-side apply. */
function isMalformed({ code, message }: ApiError): boolean {
  return code === 400 ? !refusalIn(message) : code === 500 && message.includes("failed to create typed patch object");
}

/** For a StatefulSet the server names only `spec` as immutable. This names the fields within it. */
export function withExactFields(error: unknown, desired: KubeObject, live: KubeObject): unknown {
  if (!isKind(live, kinds.statefulSet) || !hasCode(error, 422) || immutableFields(error).join() !== "spec")
    return error;
  const causes = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"]
    .filter((key) => !includesAll(valueAt(live, "spec", key), valueAt(desired, "spec", key) ?? {}))
    .map((key) => ({ field: `spec.${key}`, reason: "FieldValueForbidden", message: "field is immutable" }));
  return causes.length > 0 ? new ApiError(422, error.message, { reason: error.reason, causes }) : error;
}

function immutableAdvice({ ref, annotations }: Manifest, paths: string[]): string {
  const { recreate } = annotationKeys;
  if (!statelessKinds.has(groupKind(ref)))
    return `give it its present value in the release, or keep that with: ${exemptCommand(ref, paths)}`;
  return annotations[recreate] === "true"
    ? `delete the object: ${recreate} acts only when a release changes the manifest`
    : `delete the object, or annotate its manifest with ${recreate}: "true"`;
}

/** A failed request as ClusterVersion reports it, with upstream's reasons. */
export function describeFailure(plan: Plan, step: Step, error: unknown): { reason: string; message: string } {
  const { manifest, index } = step;
  const { ref } = manifest;
  if (error instanceof DataLossError) {
    const message = describeLosses(error.losses, error.waivable ? plan.image : undefined, plan.policy.isRollback);
    return { reason: "DataLoss", message: `${step.key} is left as it is, or data would be lost. ${message}` };
  }
  const fields = immutableFields(error);
  const keepSize = cannotGrow(error) ? `; keep its size with: ${exemptCommand(ref, [claimSize])}` : "";
  const cause =
    fields.length > 0
      ? `${fields.join(", ")} is immutable; ${immutableAdvice(manifest, immutablePaths(error))}`
      : truncate(withhold(messageOf(error), manifest.secret?.texts), 1000) +
        keepSize +
        admissionAdvice(messageOf(error), plan.steps);
  const reason = error instanceof ApiError && reasonsByCode[cannotGrow(error) || isMalformed(error) ? 422 : error.code];
  const place = `${index + 1} of ${plan.steps.length}`;
  return {
    reason: `UpdatePayload${reason || "Failed"}`,
    message: `Could not update ${ref.kind.toLowerCase()} "${qualifiedName(ref)}" (${place}): ${cause}`,
  };
}
