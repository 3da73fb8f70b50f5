import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import * as http from "node:http";
import type * as http2 from "node:http2";
import { Socket } from "node:net";
import type { Readable } from "node:stream";
import { TLSSocket } from "node:tls";
import { retryDelay, sleep } from "./backoff.ts";
import type { Connection, ConnectionPool } from "./connections.ts";
import { openSession, responseOf } from "./http2.ts";
import type { Credentials, TlsIdentity } from "./identity.ts";
import { ConnectionLostError, isConnectionLost, NotProcessedError } from "./resend.ts";
import { dial } from "./socket.ts";

export type TransportRequest = {
  method: string;
  path: string;
  headers: Record<string, string | string[]>;
  body?: string;
  tls: TlsIdentity;
  purpose: Connection["purpose"];
  /** Sends the request on this connection, and on no other. */
  via?: Connection;
  signal: AbortSignal;
  /** Called at the last moment before the request leaves. It may throw. */
  beforeSend?: () => void;
};

export type TransportResponse = { status: number; headers: http.IncomingHttpHeaders; body: Readable };

type Endpoint = Pick<Credentials, "server" | "proxy">;

type PooledConnection = Connection & {
  certificate?: string;
  /** From the server's GOAWAY: it acts on no stream above this one. */
  lastStreamId?: number;
  /** Undefined for HTTP/1.1. */
  session: Promise<http2.ClientHttp2Session | undefined>;
};

/** The server allows 100 streams a connection, and silently queues the rest. */
const streamsPerConnection = 90;
const maxResends = 10;

/** Sends requests over shared HTTP/2 connections, or over HTTP/1.1 where a server or gateway offers nothing else. */
export class Transport implements ConnectionPool {
  readonly #endpoint: Endpoint;
  readonly #connections = new Set<PooledConnection>();
  readonly #agent = new http.Agent({ keepAlive: true });
  /** Represents all HTTP/1.1 sockets as one connection, since a check cannot be sent on a watch's socket. */
  readonly #http1Connection: PooledConnection = {
    purpose: "watches",
    streams: 1,
    openedAt: 0,
    session: Promise.resolve(undefined),
  };
  #closed = newAbortController();
  #wasClosed = false;
  #http1: boolean;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#http1 = endpoint.server.protocol === "http:";
  }

  get connections(): PooledConnection[] {
    return this.#http1 ? [this.#http1Connection] : [...this.#connections];
  }

  /** Aborts at the next `close`. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  drop(given: Connection, error: Error): void {
    const connection = this.connections.find((one) => one === given);
    if (!connection) return;
    this.#connections.delete(connection);
    endSoon(connection, (session) => (session ? session.destroy(error) : this.#agent.destroy()));
  }

  /** Sends the request again, on a new connection, if the server says that it has not acted on it. */
  async send(outgoing: TransportRequest): Promise<TransportResponse> {
    const { closed } = this;
    for (let resends = 0; ; resends++) {
      // A connection that is opened after `close` would keep the process alive until the server drops it.
      outgoing.signal.throwIfAborted();
      try {
        return await (this.#http1 ? this.#sendHttp1(outgoing) : this.#sendHttp2(outgoing));
      } catch (error) {
        if (!(error instanceof NotProcessedError) || outgoing.via || closed.aborted || resends === maxResends)
          throw error;
        // Under load, a server that sends GOAWAY at random refuses a request several times in a row.
        if (resends >= 3) await sleep(retryDelay(resends - 2), outgoing.signal);
      }
    }
  }

  close(): void {
    this.#wasClosed = true;
    this.#closed.abort();
    this.#closed = newAbortController();
    this.#agent.destroy();
    for (const connection of this.#connections) endSoon(connection, (session) => session?.destroy());
    this.#connections.clear();
  }

  async #sendHttp2(outgoing: TransportRequest): Promise<TransportResponse> {
    const connection = outgoing.via
      ? this.connections.find((one) => one === outgoing.via)
      : this.#connectionFor(outgoing);
    if (!connection) throw new ConnectionLostError();
    connection.streams++;
    let stream: http2.ClientHttp2Stream | undefined;
    try {
      const session = await connection.session;
      if (!session) return await this.#sendHttp1(outgoing);
      outgoing.signal.throwIfAborted();
      if (session.closed || session.destroyed) throw new NotProcessedError("the connection was closed");
      outgoing.beforeSend?.();
      const { method, path, headers, signal } = outgoing;
      stream = session.request(
        { ":method": method, ":path": path, ...headers },
        { signal, endStream: outgoing.body === undefined },
      );
    } finally {
      if (stream) stream.once("close", () => this.#release(connection));
      else this.#release(connection);
    }
    if (outgoing.body !== undefined) stream.end(outgoing.body);
    const headers = await responseOf(stream, connection);
    const status = headers[":status"] ?? 0;
    connection.failing = status >= 500;
    return { status, headers, body: stream };
  }

  /** Work in flight at `close` may make more requests. Their connection must not keep the process alive. */
  #release(connection: PooledConnection): void {
    if (--connection.streams > 0 || !this.#wasClosed) return;
    this.#connections.delete(connection);
    endSoon(connection, (session) => session?.close());
  }

  /** Requests in flight may finish. Watches are cut, since their connection could no longer be checked. */
  #retire(connection: PooledConnection): void {
    this.#connections.delete(connection);
    endSoon(connection, (session) => (connection.purpose === "watches" ? session?.destroy() : session?.close()));
  }

  #connectionFor({ purpose, tls }: TransportRequest): PooledConnection {
    for (const connection of this.#connections) {
      // The client certificate may have rotated.
      if (connection.certificate !== tls.cert) this.#retire(connection);
      else if (connection.purpose === purpose && connection.streams < streamsPerConnection) return connection;
    }
    const retire = (): void => this.#retire(connection);
    const session = this.#open(tls, retire, (id) => (connection.lastStreamId = id));
    const connection: PooledConnection = {
      purpose,
      certificate: tls.cert,
      streams: 0,
      openedAt: performance.now(),
      session,
    };
    connection.session.catch(retire);
    this.#connections.add(connection);
    return connection;
  }

  async #open(
    tls: TlsIdentity,
    retire: () => void,
    onGoaway: (lastStreamId: number) => void,
  ): Promise<http2.ClientHttp2Session | undefined> {
    const socket = await dial(this.#endpoint, tls, ["h2", "http/1.1"], this.#closed.signal);
    if (!(socket instanceof TLSSocket) || socket.alpnProtocol !== "h2") {
      socket.destroy();
      this.#http1 = true;
      return undefined;
    }
    const session = openSession(this.#endpoint.server, socket);
    session.on("goaway", (_code: number, lastStreamId: number) => onGoaway(lastStreamId));
    session.on("error", retire).on("goaway", retire).on("close", retire);
    return session;
  }

  #sendHttp1({ method, path, headers, body, tls, signal, beforeSend }: TransportRequest): Promise<TransportResponse> {
    this.#agent.createConnection = (_options, callback) => {
      dial(this.#endpoint, tls, ["http/1.1"], this.#closed.signal).then(
        (socket) => callback?.(null, socket),
        (error: Error) => callback?.(error, new Socket()),
      );
      return undefined;
    };
    return new Promise((resolve, reject) => {
      const { host } = this.#endpoint.server;
      // The agent pools sockets by `host`, which is never dialled. Hashing the certificate into it gives a rotated
      // certificate new sockets.
      const certificateHash = createHash("sha256").update(tls.cert ?? "");
      const pool = { agent: this.#agent, host: certificateHash.digest("hex") };
      const request = http.request({ ...pool, method, path, headers: { ...headers, host }, signal });
      request
        .on("error", (error) => {
          // The server may close an idle connection just as it is used again.
          const wasIdle = method === "GET" && request.reusedSocket && isConnectionLost(error);
          reject(wasIdle ? new NotProcessedError(error.message) : error);
        })
        .on("response", (response) =>
          resolve({ status: response.statusCode ?? 0, headers: response.headers, body: response }),
        );
      request.once("socket", () => {
        try {
          beforeSend?.();
          request.end(body);
        } catch (error) {
          reject(error);
          request.destroy();
        }
      });
    });
  }
}

/** Code that awaits a reply runs inside Node's HTTP/2 parser, and ending the session from there corrupts the heap. */
function endSoon({ session }: PooledConnection, end: (session: http2.ClientHttp2Session | undefined) => void): void {
  setImmediate(() => void session.then(end).catch(() => {}));
}

function newAbortController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
