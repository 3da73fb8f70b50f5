import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import * as http from "node:http";
import * as http2 from "node:http2";
import { Socket } from "node:net";
import type { Readable } from "node:stream";
import { TLSSocket } from "node:tls";
import type { Connection, ConnectionPool } from "./connections.ts";
import type { Credentials, TlsIdentity } from "./credentials.ts";
import { dial } from "./socket.ts";

export type Exchange = {
  method: string;
  path: string;
  headers: Record<string, string | string[]>;
  body?: string;
  tls: TlsIdentity;
  lane: Connection["lane"];
  /** Sends the request on this connection, and on no other. */
  via?: Connection;
  signal: AbortSignal;
  /** Called at the last moment before the request leaves. It may throw. */
  beforeSend?: () => void;
};

export type Reply = { status: number; headers: http.IncomingHttpHeaders; body: Readable };

type Channel = Connection & {
  certificate?: string;
  /** Undefined for HTTP/1.1. */
  session: Promise<http2.ClientHttp2Session | undefined>;
};

/** The server allows 100 streams a connection, and silently queues the rest. */
const streamsPerConnection = 90;
const pingIntervalMs = 10_000;
const pingDeadlineMs = 5_000;

/** Sends requests over shared HTTP/2 connections, or over HTTP/1.1 where a server or gateway offers nothing else. */
export class Transport implements ConnectionPool {
  readonly #credentials: Credentials;
  readonly #connections = new Set<Channel>();
  readonly #agent = new http.Agent({ keepAlive: true });
  /** Stands for all the sockets of HTTP/1.1, since a request cannot be sent on the one that a watch has. */
  readonly #sockets: Channel = { lane: "watches", streams: 1, openedAt: 0, session: Promise.resolve(undefined) };
  #closed = newCloser();
  #wasClosed = false;
  #http1: boolean;

  constructor(credentials: Credentials) {
    this.#credentials = credentials;
    this.#http1 = credentials.server.protocol === "http:";
  }

  get connections(): Channel[] {
    return this.#http1 ? [this.#sockets] : [...this.#connections];
  }

  drop(given: Connection, error: Error): void {
    const connection = this.connections.find((one) => one === given);
    if (!connection) return;
    this.#connections.delete(connection);
    endSoon(connection, (session) => (session ? session.destroy(error) : this.#agent.destroy()));
  }

  async send(exchange: Exchange): Promise<Reply> {
    // A connection that is opened after `close` would keep the process alive until the server drops it.
    exchange.signal.throwIfAborted();
    if (this.#http1) return this.#sendHttp1(exchange);
    const connection = exchange.via
      ? this.connections.find((one) => one === exchange.via)
      : this.#connectionFor(exchange);
    if (!connection) throw new Error("the connection was cut");
    connection.streams++;
    let stream: http2.ClientHttp2Stream | undefined;
    try {
      const session = await connection.session;
      if (!session) return await this.#sendHttp1(exchange);
      exchange.signal.throwIfAborted();
      exchange.beforeSend?.();
      const { method, path, headers, signal } = exchange;
      stream = session.request(
        { ":method": method, ":path": path, ...headers },
        { signal, endStream: exchange.body === undefined },
      );
    } finally {
      if (stream) stream.once("close", () => this.#release(connection));
      else this.#release(connection);
    }
    if (exchange.body !== undefined) stream.end(exchange.body);
    const body = stream;
    return new Promise((resolve, reject) => {
      body.on("error", reject).once("close", () => reject(new Error("the connection was cut")));
      body.once("response", (headers) => {
        const status = headers[":status"] ?? 0;
        connection.failing = status >= 500;
        resolve({ status, headers, body });
      });
    });
  }

  close(): void {
    this.#wasClosed = true;
    this.#closed.abort();
    this.#closed = newCloser();
    this.#agent.destroy();
    for (const connection of this.#connections) endSoon(connection, (session) => session?.destroy());
    this.#connections.clear();
  }

  /** Work that was under way at `close` may go on to ask again. Its connection must not keep the process alive. */
  #release(connection: Channel): void {
    if (--connection.streams > 0 || !this.#wasClosed) return;
    this.#connections.delete(connection);
    endSoon(connection, (session) => session?.close());
  }

  /** Requests that are under way may finish. Watches may not, since their connection could no longer be checked. */
  #retire(connection: Channel): void {
    this.#connections.delete(connection);
    endSoon(connection, (session) => (connection.lane === "watches" ? session?.destroy() : session?.close()));
  }

  #connectionFor({ lane, tls }: Exchange): Channel {
    for (const connection of this.#connections) {
      // The client certificate may have rotated.
      if (connection.certificate !== tls.cert) this.#retire(connection);
      else if (connection.lane === lane && connection.streams < streamsPerConnection) return connection;
    }
    const retire = (): void => this.#retire(connection);
    const session = this.#open(tls, retire);
    const connection: Channel = { lane, certificate: tls.cert, streams: 0, openedAt: performance.now(), session };
    connection.session.catch(retire);
    this.#connections.add(connection);
    return connection;
  }

  async #open(tls: TlsIdentity, retire: () => void): Promise<http2.ClientHttp2Session | undefined> {
    const socket = await dial(this.#credentials, tls, ["h2", "http/1.1"], this.#closed.signal);
    if (!(socket instanceof TLSSocket) || socket.alpnProtocol !== "h2") {
      socket.destroy();
      this.#http1 = true;
      return undefined;
    }
    const session = http2.connect(this.#credentials.server.origin, {
      createConnection: () => socket,
      settings: { initialWindowSize: 2 ** 22, enablePush: false },
      // The default, 10 MB, refuses new streams while a few large CRDs are being sent.
      maxSessionMemory: 256,
    });
    session.on("error", retire).on("goaway", retire).on("close", retire);
    session.once("connect", () => session.destroyed || session.setLocalWindowSize(2 ** 24));
    watchForStall(session, socket);
    return session;
  }

  #sendHttp1({ method, path, headers, body, tls, signal, beforeSend }: Exchange): Promise<Reply> {
    this.#agent.createConnection = (_options, callback) => {
      dial(this.#credentials, tls, ["http/1.1"], this.#closed.signal).then(
        (socket) => callback?.(null, socket),
        (error: Error) => callback?.(error, new Socket()),
      );
      return undefined;
    };
    return new Promise((resolve, reject) => {
      const { host } = this.#credentials.server;
      // The agent pools sockets by `host`, which is not dialled. A socket keeps the certificate that it began with.
      const pool = {
        agent: this.#agent,
        host: createHash("sha256")
          .update(tls.cert ?? "")
          .digest("hex"),
      };
      const request = http.request({ ...pool, method, path, headers: { ...headers, host }, signal });
      request
        .on("error", reject)
        .on("response", (reply) => resolve({ status: reply.statusCode ?? 0, headers: reply.headers, body: reply }));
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
function endSoon({ session }: Channel, end: (session: http2.ClientHttp2Session | undefined) => void): void {
  setImmediate(() => void session.then(end).catch(() => {}));
}

function newCloser(): AbortController {
  const closer = new AbortController();
  setMaxListeners(0, closer.signal);
  return closer;
}

/**
 * Ends a connection whose peer has gone silent, which TCP would not notice for many minutes.
 * Node's HTTP/2 also goes silent, with no event, when a write meets a reset before a read does.
 */
function watchForStall(session: http2.ClientHttp2Session, socket: Socket): void {
  const pinger = setInterval(() => {
    // A destroyed session waits for its last write before it closes the socket, and that write may never end.
    if (session.destroyed) socket.destroy();
    if (session.destroyed || session.closed) return;
    let answered = false;
    session.ping(() => (answered = true));
    const cut = (): void => {
      if (answered) return;
      session.destroy(new Error("the connection has stalled"));
      socket.destroy();
    };
    // After a pause of this process the answer may be waiting unread, so I/O gets a turn first.
    setTimeout(() => setImmediate(cut), pingDeadlineMs).unref();
  }, pingIntervalMs).unref();
  session.once("close", () => clearInterval(pinger));
}
