import { once } from "node:events";
import { rmSync, statSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import { codeOf, messageOf } from "../api/text.ts";
import type { Logger } from "./log.ts";

const listenRetryMs = 250;

export type HealthSources = {
  /** Why the process should be restarted; empty when it should not. */
  unhealthy(): string[];
  /** What the process still waits for; empty when it is ready. */
  unready(): string[];
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
};

export type HealthServer = { url: string; close(): Promise<void> };

type HttpResponse = { code: number; text: string; type?: string };

function probeResponse(problems: string[]): HttpResponse {
  return problems.length > 0 ? { code: 503, text: `${problems.join("\n")}\n` } : { code: 200, text: "ok\n" };
}

async function respond(path: string | undefined, sources: HealthSources): Promise<HttpResponse> {
  if (path === "/healthz") return probeResponse(sources.unhealthy());
  if (path === "/readyz") return probeResponse(sources.unready());
  if (path === "/metrics") return { code: 200, text: await sources.metrics(), type: "text/plain; version=0.0.4" };
  return { code: 404, text: "not found; try /healthz, /readyz or /metrics\n" };
}

/** Splits `host:port`, `[v6]:port` or `:port`, which means every interface. */
export function parseListenAddress(address: string): { host: string | undefined; port: number } {
  const match = /^(?:\[(.+)\]|(.*)):(\d{1,5})$/.exec(address);
  if (!match || Number(match[3]) > 65_535)
    throw new Error(`"${address}" is not an address to listen on; write host:port, or :port for every interface`);
  return { host: match[1] ?? (match[2] || undefined), port: Number(match[3]) };
}

/** Serves `/healthz`, `/readyz` and `/metrics`. For HTTPS or authentication, pass `create`. */
export async function serveHealth(
  address: string,
  sources: HealthSources,
  create: (listener: RequestListener) => Server = createServer,
): Promise<HealthServer> {
  const server = create(listenerFor(sources));
  await listen(server, address);
  const bound = server.address();
  if (bound === null || typeof bound === "string") throw new Error(`${address} is not a TCP address`);
  const host = bound.family === "IPv6" ? `[${bound.address}]` : bound.address;
  return { url: `${schemeOf(server)}://${host}:${bound.port}`, close: () => close(server) };
}

/**
 * For pods that share a node's network. A probe of `address` could reach another pod, so each also answers probes on
 * its own Unix socket. It serves `address` as soon as that is free.
 */
export async function serveHealthWithProbeSocket(
  { address, probeSocket, log }: { address: string; probeSocket: string; log: Logger },
  sources: HealthSources,
  create: (listener: RequestListener) => Server = createServer,
): Promise<HealthServer> {
  const server = create(listenerFor(sources));
  // The socket has no authentication, so it has no metrics.
  const probes = createServer(listenerFor({ ...sources, metrics: async () => "" }));
  // A killed process leaves its socket behind.
  if (statSync(probeSocket, { throwIfNoEntry: false })?.isSocket()) rmSync(probeSocket);
  await once(probes.listen({ path: probeSocket }), "listening").catch((error: unknown) => {
    throw new Error(`cannot answer probes on ${probeSocket}: ${messageOf(error)}`);
  });
  let retries: NodeJS.Timeout | undefined;
  const retry = async (): Promise<void> => {
    await listen(server, address);
    clearInterval(retries);
    log.info({ address }, "serving health and metrics");
  };
  await listen(server, address).catch(async (error: unknown) => {
    if (codeOf(error) !== "EADDRINUSE") {
      await close(probes);
      throw error;
    }
    log.warn({ address }, "another process has the address for health and metrics; waiting until it is free");
    retries = setInterval(() => void retry().catch(() => {}), listenRetryMs);
  });
  return {
    url: `${schemeOf(server)}://${address}`,
    close: async () => {
      clearInterval(retries);
      await Promise.all([close(server), close(probes)]);
    },
  };
}

function listenerFor(sources: HealthSources): RequestListener {
  return (request, response) => {
    void respond(request.url?.split("?")[0], sources)
      .catch((error: unknown): HttpResponse => ({ code: 500, text: `${messageOf(error)}\n` }))
      .then(({ code, text, type = "text/plain" }) => {
        const headers = { "content-type": `${type}; charset=utf-8`, "x-content-type-options": "nosniff" };
        response.writeHead(code, headers).end(text);
      });
  };
}

async function listen(server: Server, address: string): Promise<void> {
  await once(server.listen(parseListenAddress(address)), "listening").catch((error: unknown) => {
    throw new Error(`cannot serve health and metrics on ${address}: ${messageOf(error)}`, { cause: error });
  });
}

async function close(server: Server): Promise<void> {
  const closed = once(server.close(), "close");
  server.closeAllConnections();
  await closed;
}

const schemeOf = (server: Server): string => ("setSecureContext" in server ? "https" : "http");
