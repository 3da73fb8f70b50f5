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

const quotedValue =
  /^((?:Invalid|Unsupported|Duplicate) value|Not found): (?:"((?:[^"\\]|\\.)*)"|[\w.+-]+(?=: |$))?(.*)/s;

/** The message of an error about any kind, without the values that validation quotes. The fields and rules are kept. */
export function withoutQuotedValues({ message, causes }: ApiError): string {
  let text = message;
  for (const cause of causes) {
    // Later lines are a diff.
    const [line = ""] = cause.message.split("\n");
    const [, problem, value, rest = ""] = quotedValue.exec(line) ?? [];
    // Where a struct or list ends cannot be told, so the rule after it is dropped too.
    const rule = rest.startsWith(": ") ? rest : rest.endsWith("field is immutable") ? ": field is immutable" : "";
    const safe = problem ? problem + (value ? rule.replaceAll(`"${value}"`, "the value") : rule) : line;
    text = text.replace(cause.message, () => safe);
  }
  return text.replaceAll(/, got &.*/g, "");
}
