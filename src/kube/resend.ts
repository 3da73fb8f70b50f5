// Which failed requests are safe to send again, by the rules of Go's HTTP client and of client-go.
import { codeOf } from "../api/text.ts";
import { ApiError } from "./errors.ts";

/** The server has said that it did not act on the request, so any request may be sent again. */
export class NotProcessedError extends Error {}

/** The connection ended early. The server may have acted on the request. */
export class ConnectionLostError extends Error {
  constructor(message = "the connection was cut") {
    super(message);
  }
}

const lostCodes = new Set([
  "ECONNRESET",
  "EPIPE",
  "ERR_HTTP2_SESSION_ERROR",
  "ERR_HTTP2_STREAM_CANCEL",
  "ERR_HTTP2_STREAM_ERROR",
  "ERR_STREAM_PREMATURE_CLOSE",
]);

/** The `reason` of an `ApiError` for a lost connection. */
export const connectionLost = "ConnectionLost";

export function isConnectionLost(error: unknown): boolean {
  return error instanceof ConnectionLostError || lostCodes.has(codeOf(error));
}

/** A write is sent again only after a 429, which the server answers before it does anything. */
export function canResend(error: unknown, request: { changesNothing: boolean }): boolean {
  if (!(error instanceof ApiError)) return false;
  const askedTo = error.retryAfterMs > 0;
  if (error.code === 429) return askedTo;
  return request.changesNothing && (error.reason === connectionLost || (error.code >= 500 && askedTo));
}
