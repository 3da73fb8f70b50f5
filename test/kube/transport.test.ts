import { execFile } from "node:child_process";
import { promisify } from "node:util";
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

test("a process lives to see a request time out, though nothing else keeps it alive", async () => {
  const program = `
    import { Requests } from ${JSON.stringify(new URL("../../src/kube/requests.ts", import.meta.url))};
    const credentials = { server: new URL("https://127.0.0.1:1"), identify: () => new Promise(() => {}) };
    await new Requests(credentials, "test").json("GET", "/", { timeoutMs: 100 }).catch((error) => console.log(error.message));
  `;
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--import=tsx",
    "--input-type=module",
    "--eval",
    program,
  ]);
  expect(stdout).toContain("no answer in 0.1 s");
});
