import type { ClientRequest, IncomingHttpHeaders, IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { parseHttpUrl } from "../../api/http.ts";
import { codeOf, messageOf } from "../../api/text.ts";
import { startDeadline } from "../../kube/deadline.ts";
import { bytesOf, type Chunks } from "../chunks.ts";
import { startRequest } from "./connect.ts";
import { proxyFor, proxyFromEnvironment, type ProxySettings } from "../../kube/proxy.ts";

/** How to reach the outside world. */
export interface NetworkOptions {
  /** PEM certificates to trust besides the public roots. */
  ca?: string;
  /** Defaults to HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
  proxy?: ProxySettings;
  /** The longest silence that is tolerated: 30 s by default. */
  idleTimeoutMs?: number;
  signal?: AbortSignal;
}

export interface HttpOptions extends NetworkOptions {
  method?: string;
  /** An IP address to connect to in place of the URL's host, whose name the certificate must still bear. */
  address?: string;
  /** Lower-case names. Only `accept` follows a redirect to another origin. */
  headers?: Record<string, string>;
  /** A function is called again whenever the body must be sent again. */
  body?: Uint8Array | (() => Chunks);
  /** For the whole exchange, with redirects and the response's body: 2 minutes by default. */
  timeoutMs?: number;
  /** The largest response body: 16 MiB by default. */
  maxBytes?: number;
  /** Follows a redirect from HTTPS to HTTP. Only for content that is checked against a digest. */
  allowDowngrade?: boolean;
}

/** Call exactly one of `chunks`, `bytes` and `discard`. */
export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Where the answer came from, after redirects. */
  url: URL;
  chunks: () => AsyncIterable<Buffer>;
  bytes: () => Promise<Buffer>;
  discard: () => void;
}

const redirects = new Set([301, 302, 303, 307, 308]);

/**
 * Sends one request and follows its redirects. Any status is a result. An error names the address without its
 * password or query, and has the system's error as its `cause`.
 *
 * @example
 * const response = await httpRequest(url, { headers: { accept: "application/json" }, ca, signal });
 * const text = (await response.bytes()).toString();
 */
export async function httpRequest(address: string | URL, options: HttpOptions = {}): Promise<HttpResponse> {
  const { idleTimeoutMs = 30_000, timeoutMs = 120_000, maxBytes = 16 * 2 ** 20 } = options;
  const first = parseHttpUrl(String(address));
  if (!first) throw new Error("the address is not an http:// or https:// URL");
  let url = first;
  let headers = options.headers ?? {};

  const { signal, abort, release } = startDeadline(timeoutMs, options.signal);
  const silence = (): void => abort(new Error(`timed out after ${idleTimeoutMs / 1000} s of silence`));
  const idle = setTimeout(silence, idleTimeoutMs).unref();
  const finish = (): void => {
    clearTimeout(idle);
    release();
  };
  const failure = (error: unknown): Error => {
    const cause: unknown = signal.aborted ? signal.reason : error;
    return new Error(`${url.origin}${url.pathname}: ${describe(cause)}`, { cause });
  };

  async function* read(message: IncomingMessage): AsyncGenerator<Buffer> {
    try {
      let size = 0;
      for await (const chunk of bytesOf(message)) {
        size += chunk.length;
        if (size > maxBytes) throw new Error(`the answer is larger than ${maxBytes} bytes`);
        idle.refresh();
        yield chunk;
      }
      // A body that is delimited by the end of the connection also ends cleanly when we cut it.
      signal.throwIfAborted();
    } catch (error) {
      throw failure(error);
    } finally {
      finish();
    }
  }

  try {
    for (let hops = 0; hops <= 10; hops++) {
      const pinned = url.origin === first.origin ? options.address : undefined;
      const message = await exchange(url, { ...options, address: pinned, headers, signal }, () => idle.refresh());
      const { statusCode: status = 0, headers: answered } = message;
      idle.refresh();
      if (!redirects.has(status) || !answered.location) {
        const discard = (): void => {
          drop(message);
          finish();
        };
        const chunks = (): AsyncIterable<Buffer> => read(message);
        return { status, headers: answered, url, chunks, bytes: () => buffer(chunks()), discard };
      }
      drop(message);
      const next = redirectTarget(url, answered.location, options);
      if (next.origin !== url.origin) headers = headers.accept ? { accept: headers.accept } : {};
      url = next;
    }
    throw new Error("too many redirects");
  } catch (error) {
    finish();
    throw failure(error);
  }
}

function redirectTarget(from: URL, location: string, { body, allowDowngrade }: HttpOptions): URL {
  const to = parseHttpUrl(location, from);
  if (!to) throw new Error("redirected to something that is not an HTTP address");
  if (from.protocol === "https:" && to.protocol === "http:" && !allowDowngrade) {
    throw new Error(`refused a redirect from HTTPS to ${to.origin}`);
  }
  if (body && to.origin !== from.origin) throw new Error(`refused to send the request's body on to ${to.origin}`);
  return to;
}

/** Keeps the connection for the next request when that costs nothing. */
function drop(message: IncomingMessage): void {
  if (message.complete) message.resume();
  else message.destroy();
}

async function exchange(
  url: URL,
  options: HttpOptions & { signal: AbortSignal },
  progress: () => void,
): Promise<IncomingMessage> {
  const { method = "GET", address, ca, signal, body } = options;
  signal.throwIfAborted();
  const proxy = proxyFor(url, options.proxy ?? proxyFromEnvironment(process.env));
  const headers = { "user-agent": "keelson", ...options.headers };
  const request = await startRequest(url, { method, address, headers, ca, proxy, signal });
  const cut = (): void => void request.destroy(new Error("cancelled"));
  signal.addEventListener("abort", cut);
  request.on("close", () => signal.removeEventListener("abort", cut));
  try {
    return await new Promise((resolve, reject) => {
      request.on("response", resolve).on("error", reject);
      if (typeof body === "function") upload(body(), request, progress).catch(reject);
      else request.end(body);
    });
  } catch (error) {
    // The server may close an idle connection just as it is used again.
    const stale = request.reusedSocket && codeOf(error) === "ECONNRESET";
    if (stale && (method === "GET" || method === "HEAD")) return exchange(url, options, progress);
    throw error;
  }
}

function upload(body: Chunks, request: ClientRequest, progress: () => void): Promise<void> {
  return pipeline(async function* () {
    for await (const chunk of body) {
      progress();
      yield chunk;
    }
  }, request);
}

function describe(error: unknown): string {
  const code = codeOf(error);
  if (code === "ECONNRESET") return "the connection was cut before the answer was complete";
  if (/^(EPROTO|ERR_SSL_)/.test(code)) return "the TLS handshake failed: the server may speak only plain HTTP";
  if (/CERT|SIGNATURE/.test(code)) return `the server's certificate is not trusted (${messageOf(error)})`;
  return messageOf(error) || code;
}
