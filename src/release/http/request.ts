import { buffer } from "node:stream/consumers";
import type { Dispatcher } from "undici";
import { parseHttpUrl } from "../../api/http.ts";
import { startDeadline } from "../../kube/deadline.ts";
import { proxyFor, proxyFromEnvironment, type ProxySettings } from "../../kube/proxy.ts";
import { bytesOf, type Chunks } from "../chunks.ts";
import { describeFailure, isUnreachable } from "./errors.ts";

/** How to reach the outside world. */
export interface NetworkOptions {
  /** PEM certificates to trust besides the public roots. */
  ca?: string;
  /** Defaults to HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
  proxy?: ProxySettings;
  /** How long the server may be silent: 30 s by default. */
  idleTimeoutMs?: number;
  signal?: AbortSignal;
}

/** What holds for one host, and not for those that it redirects to. `ca` is trusted besides the others. */
export type HostOptions = { ca?: string; insecure?: boolean; authorization?: string };

export interface HttpOptions extends NetworkOptions {
  /** Called for the first URL and for each redirect. */
  forHost?: (url: URL) => HostOptions;
  method?: string;
  /** An IP address to connect to. The certificate is still checked against the URL's host. */
  address?: string;
  /** Lower-case names. Only `accept` and `range` follow a redirect to another origin. */
  headers?: Record<string, string>;
  /** A function is called again whenever the body must be sent again. */
  body?: Uint8Array | (() => Chunks);
  /** For the whole exchange, with redirects and the response's body: 2 minutes by default. */
  timeoutMs?: number;
  /** The largest response body: 16 MiB by default. */
  maxBytes?: number;
  /** Follows a redirect from HTTPS to HTTP. Only for content that is checked against a digest. */
  allowDowngrade?: boolean;
  /** With `false`, a redirect is the response. */
  followRedirects?: boolean;
}

/** Call exactly one of `chunks`, `bytes` and `discard`. */
export interface HttpResponse {
  status: number;
  /** Lower-case names. */
  headers: Record<string, string | undefined>;
  /** The final URL, after redirects. */
  url: URL;
  chunks: () => AsyncIterable<Buffer>;
  bytes: () => Promise<Buffer>;
  discard: () => void;
}

const redirectStatuses = new Set([301, 302, 303, 307, 308]);
const maxRedirects = 10;

/**
 * Sends one request and follows its redirects. No status is an error. An error names the URL without its
 * password or query, and has the underlying error as its `cause`.
 *
 * @example
 * const response = await httpRequest(url, { headers: { accept: "application/json" }, ca, signal });
 * const text = (await response.bytes()).toString();
 */
export async function httpRequest(target: string | URL, options: HttpOptions = {}): Promise<HttpResponse> {
  const { method = "GET", body, idleTimeoutMs = 30_000, timeoutMs = 120_000, maxBytes = 16 * 2 ** 20 } = options;
  const first = parseHttpUrl(String(target));
  if (!first) throw new Error("the address is not an http:// or https:// URL");
  const { send } = await import("./transport.ts");
  let url = first;

  const { signal, release } = startDeadline(timeoutMs, options.signal);
  const failure = (error: unknown): Error => {
    const cause: unknown = signal.aborted ? signal.reason : error;
    const what = isUnreachable(cause) ? `${url.host} cannot be reached` : url.origin + url.pathname;
    return new Error(`${what}: ${describeFailure(cause, idleTimeoutMs)}`, { cause });
  };

  function toResponse(response: Dispatcher.ResponseData): HttpResponse {
    function discard(): void {
      dropBody(response);
      release();
    }
    async function* chunks(): AsyncGenerator<Buffer> {
      try {
        // Not undici's `maxResponseSize`, which is the same for all requests of a dispatcher.
        let size = 0;
        for await (const chunk of bytesOf(response.body)) {
          size += chunk.length;
          if (size > maxBytes) throw new Error(`the answer is larger than ${maxBytes} bytes`);
          yield chunk;
        }
      } catch (error) {
        throw failure(error);
      } finally {
        discard();
      }
    }
    const headers = headersOf(response);
    return { status: response.statusCode, headers, url, chunks, bytes: () => buffer(chunks()), discard };
  }

  // Not undici's redirect interceptor: it sends a body, which may hold a login, to any origin, and downgrades HTTPS.
  try {
    let given = options.headers ?? {};
    for (let redirects = 0; redirects <= maxRedirects; redirects++) {
      const { ca: hostCa, insecure, authorization } = options.forHost?.(url) ?? {};
      const headers = { "user-agent": "keelson", ...given, ...(authorization && { authorization }) };
      const ca = [options.ca, hostCa].filter(Boolean).join("\n");
      const proxy = proxyFor(url, options.proxy ?? proxyFromEnvironment(process.env));
      const route = { ca, insecure, proxy, idleTimeoutMs };
      const address = url.origin === first.origin ? options.address : undefined;
      const response = await send(url, route, { method, headers, body, address, signal });
      const { location } = headersOf(response);
      if (!redirectStatuses.has(response.statusCode) || !location || options.followRedirects === false)
        return toResponse(response);
      dropBody(response);
      const next = redirectTarget(url, location, options);
      if (next.origin !== url.origin)
        given = Object.fromEntries(Object.entries(given).filter(([name]) => ["accept", "range"].includes(name)));
      url = next;
    }
    throw new Error("too many redirects");
  } catch (error) {
    release();
    throw failure(error);
  }
}

function dropBody({ body }: Dispatcher.ResponseData): void {
  body.on("error", () => {}).destroy();
}

/** Joins the values of a repeated header, or takes the first if the header is not a list. */
function headersOf({ headers }: Dispatcher.ResponseData): HttpResponse["headers"] {
  const single = (name: string, values: string[]): string | undefined =>
    name === "location" || name === "retry-after" ? values[0] : values.join(", ");
  return Object.fromEntries(Object.entries(headers).map(([name, value = []]) => [name, single(name, [value].flat())]));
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
