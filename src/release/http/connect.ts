import http from "node:http";
import https from "node:https";
import tls from "node:tls";
import { openTunnel, peerOf, proxyLogin } from "../../kube/tunnel.ts";

interface Route {
  method: string;
  address: string | undefined;
  headers: Record<string, string>;
  ca: string | undefined;
  proxy: URL | undefined;
  signal: AbortSignal;
}

const plainAgent = new http.Agent({ keepAlive: true, timeout: 5000 });
const trustByCa = new Map<string | undefined, { agent: https.Agent; secureContext: tls.SecureContext }>();

/** Reading the public roots takes tens of milliseconds, so it is done once for each private CA. */
function trustFor(ca: string | undefined): { agent: https.Agent; secureContext: tls.SecureContext } {
  let trust = trustByCa.get(ca);
  if (!trust) {
    if (trustByCa.size >= 16) trustByCa.clear();
    const secureContext = tls.createSecureContext(ca ? { ca: [...tls.rootCertificates, ca] } : {});
    trust = { agent: new https.Agent({ keepAlive: true, timeout: 5000, secureContext }), secureContext };
    trustByCa.set(ca, trust);
  }
  return trust;
}

/** A request whose body is still to be written: direct, through a proxy, or inside a proxy's tunnel. */
export async function startRequest(url: URL, route: Route): Promise<http.ClientRequest> {
  const { method, address, ca, proxy } = route;
  const headers = { ...route.headers, host: url.host };
  const path = url.pathname + url.search;
  if (!proxy) return requestTo(url, ca, { method, path, headers, ...(address && { host: address }) });
  if (url.protocol === "http:") {
    return requestTo(proxy, ca, { method, path: url.origin + path, headers: { ...headers, ...proxyLogin(proxy) } });
  }
  const agent = proxy.protocol === "https:" ? trustFor(ca).agent : plainAgent;
  const socket = await openTunnel(proxy, url, { agent, signal: route.signal });
  const secured = tls.connect({ socket, ...peerOf(url), secureContext: trustFor(ca).secureContext });
  return https.request({ ...peerOf(url), method, path, headers, createConnection: () => secured });
}

function requestTo(server: URL, ca: string | undefined, options: http.RequestOptions): http.ClientRequest {
  return server.protocol === "https:"
    ? https.request({ ...peerOf(server), ...options, agent: trustFor(ca).agent })
    : http.request({ ...peerOf(server), ...options, agent: plainAgent });
}
