import { retryAfterMs } from "../api/http.ts";
import { type Json, numberAt, objectsAt, stringAt, tryParseJson } from "../api/json.ts";
import type { KindRef } from "../api/object.ts";
import { truncate } from "../api/text.ts";

const longestRetryAfterMs = 60_000;
/** A server that fills its cache of a kind asks for up to half a minute, however soon it will be done. */
const warmingCache = /storage is \(re\)initializing/;
const warmingRetryAfterMs = 500;

export type FieldCause = { field: string; reason: string; message: string };

/**
 * A request that failed. `code` is the HTTP status, or 0 when no answer came.
 *
 * @example
 * const isConflict = error instanceof ApiError && error.code === 409;
 */
export class ApiError extends Error {
  override name = "ApiError";
  readonly code: number;
  readonly reason: string;
  readonly causes: readonly FieldCause[];
  readonly retryAfterMs: number;

  constructor(
    code: number,
    message: string,
    details: { reason?: string; causes?: FieldCause[]; retryAfterMs?: number } = {},
  ) {
    super(message);
    this.code = code;
    this.reason = details.reason ?? "";
    this.causes = details.causes ?? [];
    this.retryAfterMs = details.retryAfterMs ?? 0;
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

export function notServed({ apiVersion, kind }: KindRef): ApiError {
  return new ApiError(404, `the server does not serve ${kind} in ${apiVersion}`, { reason: "KindNotServed" });
}

export function isNotServed(error: unknown): boolean {
  return hasCode(error, 404) && error.reason === "KindNotServed";
}

export function isWebhookDown(error: unknown): boolean {
  return hasCode(error, 500) && error.message.includes("failed calling webhook");
}

export function errorFromStatus(code: number, status: Json | undefined, retryAfter?: string): ApiError {
  const causes = objectsAt(status, "details", "causes").map((cause) => ({
    field: stringAt(cause, "field") ?? "",
    reason: stringAt(cause, "reason") ?? "",
    message: stringAt(cause, "message") ?? "",
  }));
  // An error within a watch has no headers.
  const wait = retryAfterMs(retryAfter) || (numberAt(status, "details", "retryAfterSeconds") ?? 0) * 1000;
  const message = stringAt(status, "message") || `the server answered ${code}`;
  return new ApiError(code, message, {
    reason: stringAt(status, "reason"),
    causes,
    retryAfterMs: Math.min(wait, warmingCache.test(message) ? warmingRetryAfterMs : longestRetryAfterMs),
  });
}

export function errorFromBody(code: number, body: string, retryAfter?: string): ApiError {
  // A proxy or load balancer answers in plain text.
  const status = tryParseJson(body) ?? { message: `the server answered ${code}: ${truncate(body.trim(), 200)}` };
  return errorFromStatus(code, status, retryAfter);
}

const standardDenial =
  /^secrets(?: "[^"]*")? is forbidden: (?:User "[^"]*" cannot \w+ resource "secrets" in API group "" in the namespace "[^"]*"|unable to create new content in namespace \S+ because it is being terminated|exceeded quota: \S+)/;

/**
 * The error of a write to a Secret, without the server's own words: decoders, validation and admission all quote
 * values, whole or in part. Names of fields and of webhooks are kept.
 */
export function withoutSecretValues(error: ApiError): ApiError {
  const culprit = /(?:(?:admission|failed calling) webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+')/.exec(
    error.message,
  )?.[0];
  // Admission may refuse with any code.
  if (!culprit && ![400, 403, 422, 500].includes(error.code)) return error;
  const causes = error.causes
    .filter(({ field }) => field)
    .map(({ field, reason, message }) => ({
      field,
      reason,
      message: /immutable/.test(message) ? "field is immutable" : reason,
    }));
  const cause = causes.map(({ field, message }) => `${field}: ${message}`).join(", ") || culprit;
  const message =
    standardDenial.exec(error.message)?.[0] ??
    `the server refused the Secret with ${error.code}${cause ? ` (${cause})` : ""}; its message is withheld, as it may quote a value`;
  return new ApiError(error.code, message, { reason: error.reason, causes, retryAfterMs: error.retryAfterMs });
}
