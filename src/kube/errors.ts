import { retryAfterMs } from "../api/http.ts";
import { type Json, numberAt, objectsAt, stringAt, tryParseJson } from "../api/json.ts";
import type { KindRef } from "../api/object.ts";
import { truncate } from "../api/text.ts";

const maxRetryAfterMs = 60_000;
/** While it fills its watch cache, a server asks for a wait of up to 30 s, however soon it will be done. */
const warmingCache = /storage is \(re\)initializing/;
const warmingRetryAfterMs = 500;

export type FieldCause = { field: string; reason: string; message: string };
type ErrorDetails = { reason?: string; causes?: FieldCause[]; retryAfterMs?: number };

/**
 * A failed request. `code` is the HTTP status, or 0 if there was no response.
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

  constructor(code: number, message: string, details: ErrorDetails = {}) {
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

export function notServed({ apiVersion, kind }: KindRef, nearest?: KindRef): ApiError {
  const hint = nearest ? `; did you mean ${nearest.kind} in ${nearest.apiVersion}?` : "";
  return new ApiError(404, `the server does not serve ${kind} in ${apiVersion}${hint}`, { reason: "KindNotServed" });
}

/** The server has no such resource, as opposed to no such object. */
export function isUnknownPath(error: unknown): boolean {
  return hasCode(error, 404) && /(?:page not found|could not find the requested resource)$/.test(error.message);
}

/** All that the server says when an operation of a JSON patch fails. */
export function isPatchRejected(error: unknown): boolean {
  return hasCode(error, 422) && error.message === "the server rejected our request due to an error in our request";
}

export function isNotServed(error: unknown): boolean {
  return hasCode(error, 404) && error.reason === "KindNotServed";
}

/** A strict write had a field that the kind's schema lacks. */
export function isUnknownField(error: unknown): boolean {
  return hasCode(error, 400) && error.message.includes("unknown field");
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
    retryAfterMs: Math.min(wait, warmingCache.test(message) ? warmingRetryAfterMs : maxRetryAfterMs),
  });
}

export function errorFromBody(code: number, body: string, retryAfter?: string): ApiError {
  // A proxy or load balancer answers in plain text.
  const status = tryParseJson(body) ?? { message: `the server answered ${code}: ${truncate(body.trim(), 200)}` };
  return errorFromStatus(code, status, retryAfter);
}
