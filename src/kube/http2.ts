import * as http2 from "node:http2";
import type { Socket } from "node:net";
import type { Connection } from "./connections.ts";
import { ConnectionLostError, NotProcessedError } from "./resend.ts";

const pingIntervalMs = 10_000;
const pingDeadlineMs = 5_000;

export function openSession(server: URL, socket: Socket): http2.ClientHttp2Session {
  const session = http2.connect(server.origin, {
    createConnection: () => socket,
    settings: { initialWindowSize: 2 ** 22, enablePush: false },
    // The default, 10 MB, refuses new streams while a few large CRDs are being sent.
    maxSessionMemory: 256,
  });
  session.once("connect", () => session.destroyed || session.setLocalWindowSize(2 ** 24));
  watchForStall(session, socket);
  return session;
}

/** Waits for the response's headers. `lastStreamId` is set once the server has sent a GOAWAY. */
export function responseOf(
  stream: http2.ClientHttp2Stream,
  connection: Connection & { lastStreamId?: number },
): Promise<http2.IncomingHttpHeaders & http2.IncomingHttpStatusHeader> {
  return new Promise((resolve, reject) => {
    const fail = (error: Error): void => {
      const { lastStreamId, purpose } = connection;
      // A connection for watches is ended at a GOAWAY, and carries only reads.
      const isAfterGoaway =
        lastStreamId !== undefined && (purpose === "watches" || (stream.id ?? Infinity) > lastStreamId);
      const isRefused = isAfterGoaway || stream.rstCode === http2.constants.NGHTTP2_REFUSED_STREAM;
      reject(isRefused ? new NotProcessedError("the server keeps refusing the request (GOAWAY)") : error);
    };
    const onClose = (): void => fail(new ConnectionLostError());
    stream.on("error", fail).once("close", onClose);
    stream.once("response", (headers) => {
      stream.off("close", onClose);
      resolve(headers);
    });
  });
}

/**
 * Ends a connection whose peer has gone silent, which TCP would not notice for many minutes. Node's HTTP/2 also goes
 * silent, with no event, when a write hits a reset before a read does.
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
      session.destroy(new ConnectionLostError("the connection has stalled"));
      socket.destroy();
    };
    // If this process was paused, the ping's reply may be waiting unread, so let I/O run first.
    setTimeout(() => setImmediate(cut), pingDeadlineMs).unref();
  }, pingIntervalMs).unref();
  session.once("close", () => clearInterval(pinger));
}
