import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { warningsIn } from "../api/http.ts";
import { type Json, parseJson, tryParseJson } from "../api/json.ts";
import { codeOf, messageOf, unicodeEscape } from "../api/text.ts";
import { retryDelay, sleep } from "./backoff.ts";
import { monotonicNow } from "./clock.ts";
import type { Connection, ConnectionPool } from "./connections.ts";
import type { Credentials, Identity } from "./identity.ts";
import { type Deadline, startDeadline } from "./deadline.ts";
import { ApiError, errorFromBody, hasCode } from "./errors.ts";
import { Login } from "./login.ts";
import { withheldWarning, withoutSecretValues, writesSecret } from "./redact.ts";
import { canResend, connectionLost, ConnectionLostError, isConnectionLost } from "./resend.ts";
import { type TransportRequest, type TransportResponse, Transport } from "./transport.ts";

export type RequestOptions = {
  query?: Record<string, string | undefined>;
  body?: Json;
  contentType?: string;
  accept?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
  via?: Connection;
  /** Called just before the request is sent. Throwing cancels it. */
  beforeSend?: () => void;
  onWarning?: (warning: string) => void;
};

/** `timeoutMs` limits the wait for the response headers. The other two limit the wait for the first and later lines. */
type StreamOptions = RequestOptions & { firstLineMs: number; nextLineMs: number; onOpen: () => void };

export type ClientOptions = {
  /**
   * For commands and scripts, which have no work queue. As in kubectl, a request is sent again after a brief failure
   * if that is safe, and the time that a login takes does not count towards its timeout.
   */
  likeKubectl?: boolean;
  /** For a client that writes nothing. Its reads share the connection of its watches. */
  oneConnection?: boolean;
  /** Closes the client for good. After a plain `close`, work in flight may still make requests. */
  signal?: AbortSignal;
  /** Gets each distinct warning once, from the requests that have no `onWarning`. */
  onNewWarning?: (warning: string, path?: string) => void;
};

const maxWarningsKept = 1_000;
const maxTries = 10;
const requestTimeoutMs = 45_000;

/** Makes authenticated requests by path. Every failure is an `ApiError`. It retries only as `ClientOptions` allows. */
export class Requests {
  readonly #credentials: Credentials;
  readonly #transport: Transport;
  readonly #userAgent: string;
  readonly #clientOptions: ClientOptions;
  readonly #login: Login;
  readonly #warned = new Set<string>();
  #skewMs = 0;

  constructor(credentials: Credentials, userAgent: string, clientOptions: ClientOptions = {}) {
    this.#clientOptions = clientOptions;
    clientOptions.signal?.addEventListener("abort", () => this.close());
    this.#login = new Login(credentials);
    this.#credentials = credentials;
    this.#transport = new Transport(credentials);
    this.#userAgent = userAgent;
  }

  get pool(): ConnectionPool {
    return this.#transport;
  }

  /** Logs in now, and not at the first request. */
  async logIn(): Promise<void> {
    await this.#login.identity();
  }

  async json(method: string, path: string, options: RequestOptions = {}): Promise<Json> {
    const changesNothing = method === "GET" || Boolean(options.query?.dryRun);
    const { closed } = this.#transport;
    for (let tries = 1; ; tries++) {
      try {
        return await this.#jsonOnce(method, path, options);
      } catch (error) {
        const mayTryAgain =
          this.#clientOptions.likeKubectl && tries < maxTries && !options.via && !options.signal?.aborted;
        if (!mayTryAgain || !canResend(error, { changesNothing })) throw error;
        await sleep(retryDelay(tries, error), options.signal ?? closed);
        // `close` cuts connections too, and the request must then end.
        if (closed.aborted) throw error;
      }
    }
  }

  /** Reads an endpoint that answers in plain text. */
  async text(path: string, timeoutMs: number): Promise<string> {
    const deadline = startDeadline(timeoutMs, undefined, "no answer in");
    try {
      return await readText(await this.#open("GET", path, "requests", { accept: "text/plain" }, deadline));
    } catch (error) {
      throw this.#toApiError(error, deadline.signal, undefined);
    } finally {
      deadline.release();
    }
  }

  /** Calls `onLine` for each line of a streamed response, until it ends. */
  async lines(path: string, options: StreamOptions, onLine: (line: Json) => void): Promise<void> {
    const deadline = startDeadline(options.timeoutMs ?? requestTimeoutMs, options.signal, "no answer in");
    try {
      const body = await this.#open("GET", path, "watches", options, deadline);
      deadline.extend(options.firstLineMs);
      options.onOpen();
      let partial = "";
      for await (const chunk of body.setEncoding("utf8")) {
        deadline.extend(options.nextLineMs);
        const lines = String(chunk).split("\n");
        lines[0] = partial + lines[0];
        partial = lines.pop() ?? "";
        for (const line of lines) if (line) onLine(parseJson(line));
      }
    } catch (error) {
      throw this.#toApiError(error, deadline.signal, options.signal);
    } finally {
      deadline.release();
    }
  }

  /** The current time by the server's clock. Timestamps in objects are closer to that than to this machine's. */
  serverTime(): number {
    return monotonicNow() + this.#skewMs;
  }

  warn(warning: string, path?: string): void {
    const { onNewWarning } = this.#clientOptions;
    if (!onNewWarning || this.#warned.has(warning)) return;
    if (this.#warned.size === maxWarningsKept) this.#warned.clear();
    this.#warned.add(warning);
    onNewWarning(warning, path);
  }

  close(): void {
    this.#login.cancel();
    this.#transport.close();
  }

  async #jsonOnce(method: string, path: string, options: RequestOptions): Promise<Json> {
    const deadline = startDeadline(options.timeoutMs ?? requestTimeoutMs, options.signal, "no answer in");
    try {
      const body = await this.#open(method, path, "requests", options, deadline);
      const text = await readText(body);
      // An HTTP/2 stream that is cut ends with no error.
      if ("rstCode" in body && body.rstCode && tryParseJson(text) === undefined) throw new ConnectionLostError();
      return parseJson(text);
    } catch (error) {
      const failure = this.#toApiError(error, deadline.signal, options.signal);
      throw writesSecret(path, options) ? withoutSecretValues(failure) : failure;
    } finally {
      deadline.release();
    }
  }

  async #open(
    method: string,
    path: string,
    purpose: TransportRequest["purpose"],
    options: RequestOptions,
    deadline: Deadline,
  ): Promise<Readable> {
    this.#clientOptions.signal?.throwIfAborted();
    const { signal } = deadline;
    const query = new URLSearchParams(
      Object.entries(options.query ?? {}).flatMap(([key, value]): [string, string][] => (value ? [[key, value]] : [])),
    );
    const target = `${this.#credentials.server.pathname.replace(/\/$/, "")}${path}${query.size > 0 ? `?${query.toString()}` : ""}`;
    const body = options.body === undefined ? undefined : encode(options.body);
    const send = async (pending: Promise<Identity>): Promise<TransportResponse> => {
      if (this.#clientOptions.likeKubectl) deadline.pause();
      const identity = await pending;
      if (this.#clientOptions.likeKubectl && !signal.aborted) deadline.extend();
      const headers = {
        ...identity.headers,
        accept: options.accept ?? "application/json",
        "user-agent": this.#userAgent,
        ...(body && {
          "content-type": options.contentType ?? "application/json",
          "content-length": String(Buffer.byteLength(body)),
        }),
      };
      const { via, beforeSend } = options;
      const request = { method, path: target, headers, body, tls: identity.tls };
      return this.#transport.send({
        ...request,
        purpose: this.#clientOptions.oneConnection ? "watches" : purpose,
        via,
        signal,
        beforeSend,
      });
    };
    const first = this.#login.identity();
    const sentAt = monotonicNow();
    let response = await untilAborted(send(first), signal);
    if (response.status === 401) {
      // The token may have rotated.
      response.body.resume();
      response = await untilAborted(send(this.#login.identity(first)), signal);
    }
    // The Date header has whole seconds, and was written at some point during the request.
    const [serverDate, now] = [Date.parse(response.headers.date ?? ""), monotonicNow()];
    if (!Number.isNaN(serverDate)) this.#skewMs = serverDate > now || serverDate < sentAt - 2000 ? serverDate - now : 0;
    if (response.status >= 300)
      throw errorFromBody(response.status, await readText(response.body), response.headers["retry-after"]);
    const { onWarning = (warning) => this.warn(warning, path) } = options;
    for (const warning of warningsIn(response.headers.warning))
      onWarning(writesSecret(path, options) ? withheldWarning : warning);
    return response.body;
  }

  #toApiError(error: unknown, deadline: AbortSignal, caller: AbortSignal | undefined): ApiError {
    const { origin } = this.#credentials.server;
    if (hasCode(error, 401) && error.message === "Unauthorized")
      return new ApiError(401, `Unauthorized: the API server at ${origin} does not accept these credentials`, {
        reason: error.reason,
      });
    if (error instanceof ApiError) return error;
    const cause = caller?.aborted ? "the request was cancelled" : describe(deadline.aborted ? deadline.reason : error);
    const reason = deadline.aborted ? undefined : isConnectionLost(error) ? connectionLost : codeOf(error);
    return new ApiError(0, `cannot reach the API server at ${origin}: ${cause}`, { reason });
  }
}

/** Faster than `node:stream/consumers` and than iterating. Joining buffers would leave the operator 4 MiB larger. */
async function readText(body: Readable): Promise<string> {
  let text = "";
  await finished(
    body.setEncoding("utf8").on("data", (chunk: string) => (text += chunk)),
    { writable: false },
  );
  return text;
}

function describe(error: unknown): string {
  // The parser's message quotes what it read, which may be a Secret.
  if (error instanceof SyntaxError) return "the answer is cut short, or is not JSON";
  // OpenSSL's own message has a thread's address, a source file and a line end.
  if (codeOf(error) === "ERR_SSL_WRONG_VERSION_NUMBER") return "it does not answer with TLS";
  return messageOf(error instanceof AggregateError ? error.errors[0] : error);
}

/** The server parses an apply as YAML, which forbids or folds some characters that JSON leaves unescaped. */
function encode(body: Json): string {
  return JSON.stringify(body).replaceAll(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}

/** Stops waiting when `signal` aborts, but cancels nothing: other requests share the login and the connection. */
function untilAborted<T>(pending: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(new Error("aborted"));
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort);
    pending.then(resolve, reject);
  });
}
