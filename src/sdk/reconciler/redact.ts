import { isJsonObject } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { isOutage } from "../../kube/backoff.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import { withoutQuotedValues } from "../../kube/redact.ts";
import { errorChain, errorText } from "../error-text.ts";
import { explainError } from "../permissions.ts";

/** Shorter values, such as a port or `true`, would match ordinary words. */
const minSecretLength = 6;

/**
 * A copy of an error that anyone who can read the object may see. A value from a Secret can be in any child, so no
 * value that the server quotes is kept, nor any of a Secret among `objects`. An outage keeps its code, for the backoff.
 */
export function redacted(error: unknown, objects: KubeObject[] = []): Error {
  let message = explainError(error);
  const apiErrors = errorChain(error).filter((each) => each instanceof ApiError);
  for (const each of apiErrors)
    message = message.replaceAll(errorText(each), () => errorText(withoutQuotedValues(each)));
  const values = objects.flatMap((object) => secretValues(object)).toSorted((a, b) => b.length - a.length);
  for (const value of values) message = message.replaceAll(value, "[redacted]");
  const outage = apiErrors.find((each) => isOutage(each) && !isMalformedApply(each));
  return outage
    ? new ApiError(outage.code, message, { reason: outage.reason, retryAfterMs: outage.retryAfterMs })
    : new Error(message);
}

/** The server answers 500 to an apply with an unknown field, a wrong type or a bad quantity. Waiting will not help. */
function isMalformedApply(error: ApiError): boolean {
  return (
    hasCode(error, 500) && /failed to create typed patch object|unable to convert unstructured/.test(error.message)
  );
}

function secretValues(object: KubeObject): string[] {
  if (!isKind(object, kinds.secret) || !isJsonObject(object["data"])) return [];
  return Object.values(object["data"]).flatMap((encoded) => {
    if (typeof encoded !== "string") return [];
    const value = Buffer.from(encoded, "base64").toString().trim();
    return value.length < minSecretLength ? [] : [encoded, value, encodeURIComponent(value)];
  });
}
