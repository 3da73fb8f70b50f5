import { once } from "node:events";
import * as net from "node:net";
import * as tls from "node:tls";
import { startDeadline } from "./deadline.ts";
import type { Credentials, TlsIdentity } from "./identity.ts";
import { secureContextOf } from "./secure-context.ts";
import { checkServerName } from "./trust.ts";
import { openTunnel, connectOptions } from "./tunnel.ts";

const connectTimeoutMs = 10_000;

/** Connects to the API server, through the proxy if there is one, and offers `protocols` by ALPN. */
export async function dial(
  { server, proxy }: Pick<Credentials, "server" | "proxy">,
  identity: TlsIdentity,
  protocols: string[],
  closed: AbortSignal,
): Promise<net.Socket> {
  closed.throwIfAborted();
  const { signal, release } = startDeadline(connectTimeoutMs, closed);
  const { host, port, servername } = connectOptions(server);
  let socket: net.Socket | undefined;
  try {
    const { ca, rejectUnauthorized = true } = identity;
    const checks = { rejectUnauthorized, checkServerIdentity: checkServerName };
    // As in kubectl, a proxy that speaks TLS is trusted on the same terms as the cluster.
    if (proxy)
      socket = await openTunnel(proxy, server, {
        ...checks,
        secureContext: secureContextOf({ ca, rejectUnauthorized }),
        signal,
      });
    else await once((socket = net.connect({ host, port })), "connect", { signal });
    // HTTP/1.1 has no pings, so there only TCP can notice a peer that has vanished.
    socket.setNoDelay().setKeepAlive(true, 10_000);
    if (server.protocol === "http:") return socket;
    const names = { host, servername: identity.servername ?? servername };
    socket = tls.connect({
      ...checks,
      ...names,
      secureContext: secureContextOf(identity),
      socket,
      ALPNProtocols: protocols,
    });
    await once(socket, "secureConnect", { signal });
    return socket;
  } catch (error) {
    socket?.destroy();
    throw signal.aborted ? new Error(`no connection in ${connectTimeoutMs / 1000} s`) : error;
  } finally {
    release();
  }
}
