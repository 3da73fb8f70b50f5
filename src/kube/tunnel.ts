import http from "node:http";
import https from "node:https";
import { isIP, type Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { unescape } from "node:querystring";
import { basicAuthorization } from "../api/http.ts";
import { hostOf, portOf } from "./proxy.ts";

/** The host and port of `url`, and its SNI name, which is empty for an IP address. */
export function connectOptions(url: URL): { host: string; port: number; servername: string } {
  const host = hostOf(url);
  return { host, port: portOf(url), servername: isIP(host) ? "" : host };
}

export function proxyAuthHeaders({ username, password }: URL): Record<string, string> {
  if (!username) return {};
  return { "proxy-authorization": basicAuthorization(unescape(username), unescape(password)) };
}

/** A connection to `target` through an HTTP proxy. `options` say how to reach the proxy itself. */
export function openTunnel(
  proxy: URL,
  target: URL,
  options: https.RequestOptions & Pick<ConnectionOptions, "secureContext">,
): Promise<Socket> {
  const path = `${target.hostname}:${portOf(target)}`;
  const headers = { host: path, ...proxyAuthHeaders(proxy) };
  return new Promise((resolve, reject) => {
    const request = (proxy.protocol === "https:" ? https : http)
      .request({ ...connectOptions(proxy), agent: false, ...options, method: "CONNECT", path, headers })
      .on("connect", ({ statusCode }, socket) => {
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Error(`the proxy ${proxy.host} answered ${statusCode}`));
      })
      .on("error", (error) => reject(new Error(`the proxy ${proxy.host} cannot be reached: ${error.message}`)));
    request.end();
  });
}
