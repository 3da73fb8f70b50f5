import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import * as http2 from "node:http2";
import * as https from "node:https";
import * as net from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { createAuthority } from "../../src/sandbox/authority.ts";
import type { Sandbox, SandboxUser } from "../../src/sandbox/index.ts";

export type SeenRequest = {
  method: string;
  path: string;
  query: URLSearchParams;
  isWatch: boolean;
  /** As they will be forwarded. A rule may add to them. */
  headers: IncomingHttpHeaders;
};

export type Fault =
  /** Answers in the server's place. `retryAfter` is in seconds. */
  | { status: number; retryAfter?: number; message?: string }
  /** Neither forwards nor answers. */
  | { hang: true }
  /** Forwards late, even if the client has given up by then. */
  | { delayMs: number }
  /** Resets the request at once, and forwards it when the promise has resolved. */
  | { landsAfter: Promise<unknown> }
  /** Forwards, and resets the request when the server has answered. */
  | { loseReply: true };

/** Returns nothing to let a request pass. A rule that returns a promise holds the request until that settles. */
export type Rule = (request: SeenRequest) => Fault | undefined | void | Promise<Fault | undefined | void>;

/** A TLS proxy on loopback in front of the real API server. Its kubeconfig logs in as `user`. */
export async function startFaultProxy(sandbox: Sandbox, user: SandboxUser = "operator", { http1Only = false } = {}) {
  const authority = await createAuthority("fault-proxy-ca");
  const agent = new https.Agent({ keepAlive: true, secureContext: createSecureContext({ ca: sandbox.ca }) });
  let rule: Rule | undefined;
  const delayed = new Set<unknown>();
  const diverted = new Map<unknown, string | undefined>();
  let divertsTo: string | undefined;
  const watches = new Map<http2.Http2ServerResponse, string>();
  const heldReplies = new Map<string, Promise<void>>();

  async function handle(request: http2.Http2ServerRequest, response: http2.Http2ServerResponse): Promise<void> {
    const url = new URL(sandbox.server + request.url);
    const isRead = request.method === "GET" && !url.pathname.includes("/leases/");
    url.port = (isRead && diverted.get(request.stream?.session)) || url.port;
    const [method, headers] = [request.method, endToEnd(request.headers)];
    const body = Buffer.concat(await request.toArray());
    let gone = false;
    response.once("close", () => (gone = true));
    const isWatch = ["true", "1"].includes(url.searchParams.get("watch") ?? "");
    const fault = (await rule?.({ method, path: url.pathname, query: url.searchParams, isWatch, headers })) ?? {};
    if ("hang" in fault) return;
    if ("status" in fault) return refuse(response, fault);
    const cut = () => void response.destroy(new Error("cut"));
    if ("landsAfter" in fault) cut();
    if ("delayMs" in fault || "landsAfter" in fault) {
      delayed.add(request);
      await ("delayMs" in fault ? sleep(fault.delayMs) : fault.landsAfter);
    }
    const upstream = https.request(url, { method, headers, agent }, (reply) => void answer(reply));
    async function answer(reply: IncomingMessage): Promise<void> {
      for (const [pathEnd, released] of heldReplies) if (url.pathname.endsWith(pathEnd)) await released;
      if (gone || "loseReply" in fault) {
        reply.destroy();
        return cut();
      }
      response.writeHead(reply.statusCode ?? 502, endToEnd(reply.headers)).write("");
      if (isWatch) watches.set(response, url.pathname);
      return void pipeline(reply, response, () => watches.delete(response));
    }
    for (const end of ["response", "error"]) upstream.on(end, () => delayed.delete(request));
    upstream.on("error", cut).end(body);
  }

  const identity = await authority.issue("fault-proxy");
  const server = http1Only
    ? https.createServer(identity)
    : http2.createSecureServer({
        ...identity,
        allowHTTP1: true,
        maxSessionMemory: 256,
        settings: { maxConcurrentStreams: 100 },
      });
  server.on("request", (request, response) => void handle(request, response).catch(() => response.destroy()));
  const sessions = new Set<http2.ServerHttp2Session>();
  server.on("session", (session) => {
    sessions.add(session.once("close", () => (sessions.delete(session), diverted.delete(session))));
    diverted.set(session, divertsTo);
  });
  const port = await listen(server);
  const relay = await startRelay(() => net.connect(port, "127.0.0.1"));

  const config = JSON.parse(readFileSync(sandbox.kubeconfigFor(user), "utf8"));
  const url = `https://127.0.0.1:${relay.port}`;
  config.clusters[0].cluster = { server: url, "certificate-authority-data": btoa(authority.cert) };
  const kubeconfig = `${sandbox.kubeconfigFor(user)}.proxy-${relay.port}`;
  writeFileSync(kubeconfig, JSON.stringify(config));

  return {
    kubeconfig,
    /** The delayed requests that the server has yet to answer. */
    delayed,
    /** Replaces the rule; with none, everything passes. */
    setRule: (next?: Rule) => void (rule = next),
    cutConnections: relay.cut,
    /** Connections that are opened from now on have their lists and watches served at this port, or with none as usual. */
    divertReads: (to?: number) => void (divertsTo = to?.toString()),
    divertedWatches: () => [...watches.keys()].filter(({ stream }) => diverted.get(stream.session)).length,
    /** Keeps back the events of the watches that are open, until the returned function is called. */
    holdEvents(pathEnd = "") {
      const held = [...watches].flatMap(([watch, path]) => (path.endsWith(pathEnd) ? [watch] : []));
      for (const watch of held) watch.stream.cork();
      return () => held.forEach((watch) => watch.stream.uncork());
    },
    watchedPaths: () => [...watches.values()],
    /** Keeps back the server's answers, until the returned function is called. */
    holdReplies(pathEnd: string) {
      let release!: () => void;
      heldReplies.set(pathEnd, new Promise((resolve) => (release = resolve)));
      return release;
    },
    /** Keeps every connection open, new ones too, and lets no byte through until `resume`. */
    stall: () => relay.setStalled(true),
    resume: () => relay.setStalled(false),
    async close() {
      relay.close();
      agent.destroy();
      // On Node 24, a session that is cut with streams open can keep the server from ever reporting that it has closed.
      server.close();
      for (const session of sessions) session.destroy();
    },
  };
}

function refuse(
  response: http2.Http2ServerResponse,
  { status, retryAfter, message }: Extract<Fault, { status: number }>,
) {
  const reasons: Record<number, string> = { 409: "Conflict", 410: "Expired", 429: "TooManyRequests" };
  const body = { kind: "Status", code: status, reason: reasons[status], message: message ?? `injected ${status}` };
  response.writeHead(status, { "content-type": "application/json", ...(retryAfter && { "retry-after": retryAfter }) });
  response.end(JSON.stringify(body));
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const perHop = /^(:|host$|connection$|keep-alive$|transfer-encoding$)/;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !perHop.test(name)));
}

/** Listens on a free port of loopback, and returns it. */
export async function listen(server: net.Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as net.AddressInfo).port;
}

/** Cuts and stalls happen below TLS, where they also silence HTTP/2's pings. */
export async function startRelay(connect: () => net.Socket) {
  const sockets = new Set<net.Socket>();
  let stalled = false;
  function join(from: net.Socket, to: net.Socket): void {
    sockets.add(from.setNoDelay());
    from.on("data", (chunk) => to.write(chunk)).on("error", () => {});
    from.on("close", () => {
      sockets.delete(from);
      to.end();
    });
    if (stalled) from.pause();
  }
  const server = net.createServer((outer) => {
    const inner = connect();
    join(outer, inner);
    join(inner, outer);
  });
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    port: await listen(server),
    cut,
    setStalled(value: boolean) {
      stalled = value;
      sockets.forEach((socket) => (value ? socket.pause() : socket.resume()));
    },
    close() {
      server.close();
      cut();
    },
  };
}
