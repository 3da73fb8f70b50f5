// Apart from the transport, so that the SDK's declarations need no types of Node.js.

/** Behind a balancer, each connection may lead to another API server. */
export type Connection = {
  /** Watches get connections of their own, so that they never use up the streams that requests need. */
  lane: "requests" | "watches";
  streams: number;
  /** Monotonic. */
  openedAt: number;
  /** Whether the latest answer on it was a server error. */
  failing?: boolean;
};

export interface ConnectionPool {
  readonly connections: Connection[];
  /** Ends a connection, and fails the requests and watches on it with `error`. */
  drop(connection: Connection, error: Error): void;
}
