import { qualifiedName } from "../api/object.ts";
import { messageOf, truncate } from "../api/text.ts";
import { ApiError, hasCode } from "../kube/errors.ts";
import type { Step } from "./plan.ts";

/** `"true"` on a manifest: when a change meets an immutable field, the object is deleted and made again. */
export const recreateAnnotation = "keelson.dev/recreate";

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

/**
 * The fields that the server refused to change, if that is all it objects to: content with another fault could not be
 * made afresh either. Each kind words this in its own way.
 */
export function immutableFields(error: unknown): string[] {
  const immutable = /immutable|cannot change|may not change|may not be changed|updates to .* are forbidden/;
  return hasCode(error, 422) && error.causes.every(({ message }) => immutable.test(message))
    ? [...new Set(error.causes.map(({ field }) => field))]
    : [];
}

/** A failed request as ClusterVersion reports it, with upstream's reasons. */
export function describeFailure(
  { manifest: { ref }, index }: Step,
  total: number,
  error: unknown,
): { reason: string; message: string } {
  const fields = immutableFields(error);
  const cause =
    fields.length > 0
      ? `${fields.join(", ")} is immutable; delete the object, or annotate its manifest with ${recreateAnnotation}: "true"`
      : truncate(messageOf(error), 1000);
  return {
    reason: `UpdatePayload${(error instanceof ApiError && reasonsByCode[error.code]) || "Failed"}`,
    message: `Could not update ${ref.kind.toLowerCase()} "${qualifiedName(ref)}" (${index + 1} of ${total}): ${cause}`,
  };
}
