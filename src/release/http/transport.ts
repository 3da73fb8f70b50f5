// The only module that imports undici. Import it dynamically: loading undici costs start-up time and memory.
import { once } from "node:events";
import { isIPv6 } from "node:net";
import { Readable } from "node:stream";
import { createSecureContext } from "node:tls";
import { Agent, buildConnector, type Dispatcher, Pool, ProxyAgent } from "undici";
import { checkServerName, defaultRoots, trusting } from "../../kube/trust.ts";
import { proxyAuthHeaders } from "../../kube/tunnel.ts";
import type { Chunks } from "../chunks.ts";
import { withProxyName } from "./errors.ts";

/** Requests with the same route share a dispatcher, and so its connections. */
export type Route = {
  ca?: string;
  /** Accepts any certificate from the server. A proxy's is still checked. */
  insecure?: boolean;
  proxy?: URL;
  idleTimeoutMs: number;
};

export interface TransportRequest {
  method: string;
  headers: Record<string, string>;
  body?: Uint8Array | (() => Chunks);
  /** An IP address to connect to in place of the URL's host. */
  address?: string;
  signal: AbortSignal;
}

const maxDispatchers = 16;
const dispatchers = new Map<string, Dispatcher>();

/** Sends one request, and follows no redirect. */
export async function send(url: URL, route: Route, request: TransportRequest): Promise<Dispatcher.ResponseData> {
  request.signal.throwIfAborted();
  const key = JSON.stringify([url.protocol, route]);
  const dispatcher = dispatchers.get(key) ?? createDispatcher(url, route);
  if (dispatchers.size >= maxDispatchers) dispatchers.clear();
  dispatchers.set(key, dispatcher);

  // undici does not notice an abort until it has connected.
  const aborted = once(request.signal, "abort").then(() => Promise.reject(request.signal.reason));
  try {
    return await Promise.race([aborted, dispatcher.request(requestOptions(url, route, request))]);
  } catch (error) {
    throw route.proxy ? withProxyName(error, route.proxy) : error;
  }
}

function createDispatcher(url: URL, { ca = "", insecure, proxy, idleTimeoutMs: timeout }: Route): Dispatcher {
  const timeouts = { headersTimeout: timeout, bodyTimeout: timeout };
  const usesTls = url.protocol === "https:" || proxy?.protocol === "https:";
  const secureContext = usesTls ? createSecureContext(trusting([...defaultRoots(), ca])) : undefined;
  const verified = { secureContext, checkServerIdentity: checkServerName, timeout };
  const tls = insecure ? { ...verified, rejectUnauthorized: false } : verified;
  if (!proxy) return new Agent({ ...timeouts, connect: buildConnector(tls) });

  const connect = buildConnector(verified);
  // undici takes the TLS server name from the Host header, which names the target and not the proxy.
  const connectToProxy: typeof connect = (options, done) => connect({ ...options, servername: undefined }, done);
  const toProxy = new Pool(proxy.origin, { ...timeouts, connect: connectToProxy });
  // ProxyAgent would ask for a tunnel, which proxies seldom allow to port 80.
  if (url.protocol === "http:") return toProxy;
  const headers = proxyAuthHeaders(proxy);
  return new ProxyAgent({ ...timeouts, uri: proxy.origin, headers, requestTls: tls, clientFactory: () => toProxy });
}

function requestOptions(url: URL, { proxy }: Route, request: TransportRequest): Dispatcher.RequestOptions {
  const { method, address, signal } = request;
  const body = typeof request.body === "function" ? Readable.from(request.body(), { objectMode: false }) : request.body;
  const headers = { ...request.headers, host: url.host };
  const path = url.pathname + url.search;
  if (proxy && url.protocol === "http:") {
    return { path: url.origin + path, method, headers: { ...headers, ...proxyAuthHeaders(proxy) }, body, signal };
  }
  const origin = new URL(url.origin);
  if (address && !proxy) origin.hostname = isIPv6(address) ? `[${address}]` : address;
  return { origin, path, method, headers, body, signal };
}
