import { expect, test } from "vitest";
import { Transport } from "../../src/kube/transport.ts";

test("a request that is already cancelled opens no connection", async () => {
  // A connection to this port would be refused, and that would be the error.
  const transport = new Transport({ server: new URL("https://127.0.0.1:1") } as any);
  const send = (signal: AbortSignal) =>
    transport.send({ method: "GET", path: "/", headers: {}, tls: {}, lane: "watches", signal });
  await expect(send(new AbortController().signal)).rejects.toThrow("ECONNREFUSED");
  await expect(send(AbortSignal.abort(new Error("cancelled")))).rejects.toThrow("cancelled");
});
