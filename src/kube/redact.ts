import { ApiError, isPatchRejected } from "./errors.ts";

const standardDenial =
  /^secrets(?: "[^"]*")? is forbidden: (?:User "[^"]*" cannot \w+ resource "secrets" in API group "" in the namespace "[^"]*"|unable to create new content in namespace \S+ because it is being terminated|exceeded quota: \S+|cannot set (?:blockOwnerDeletion|an ownerRef))/;
const admissionPluginName = /(?:admission|failed calling) webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+'/;

export const withheldWarning = "a warning about the Secret is withheld, as it may quote a value";

export function writesSecret(path: string, { body }: { body?: unknown }): boolean {
  return body !== undefined && /^\/api\/v1\/namespaces\/[^/]+\/secrets/.test(path);
}

/**
 * Removes the server's message from the error of a Secret write, because decoders, validation and admission all quote
 * values. Field names and webhook names are kept.
 */
export function withoutSecretValues(error: ApiError): ApiError {
  if (isPatchRejected(error)) return error;
  const admissionPlugin = admissionPluginName.exec(error.message)?.[0];
  // Admission may refuse with any code.
  if (!admissionPlugin && ![400, 403, 422, 500].includes(error.code)) return error;
  const causes = error.causes.flatMap(({ field, reason, message }) =>
    field ? { field, reason, message: /immutable/.test(message) ? "field is immutable" : reason } : [],
  );
  const cause = causes.map(({ field, message }) => `${field}: ${message}`).join(", ") || admissionPlugin;
  const message =
    standardDenial.exec(error.message)?.[0] ??
    `the server refused the Secret with ${error.code}${cause ? ` (${cause})` : ""}; its message is withheld, as it may quote a value`;
  return new ApiError(error.code, message, { reason: error.reason, causes, retryAfterMs: error.retryAfterMs });
}
