import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { get as httpGet } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { parseListenAddress, serveHealth, serveHealthWithProbeSocket } from "../../../src/kube/health-server.ts";
import { createLogger } from "../../../src/kube/log.ts";
import { scratchFolder } from "../../support/releases.ts";

async function serve(sources) {
  const server = await serveHealth("127.0.0.1:0", {
    unhealthy: () => [],
    unready: () => [],
    metrics: async () => "",
    ...sources,
  });
  onTestFinished(() => server.close());
  const get = async (path) => {
    const response = await fetch(server.url + path);
    return [response.status, await response.text()];
  };
  return { get, url: server.url, close: () => server.close() };
}

test("each probe answers from its own source", async () => {
  const { get } = await serve({ unready: () => ["one", "two"] });
  expect(await get("/healthz?verbose")).toEqual([200, "ok\n"]);
  expect(await get("/readyz")).toEqual([503, "one\ntwo\n"]);
});

test("a source that fails is a 500", async () => {
  const { get } = await serve({ metrics: () => Promise.reject(new Error("Invalid metric name")) });
  expect(await get("/metrics")).toEqual([500, "Invalid metric name\n"]);
});

test("an unknown path is a 404", async () => {
  const { get } = await serve({});
  expect((await get("/"))[0]).toBe(404);
});

test("an address may have no host, or an IPv6 one", () => {
  expect([":80", "[::1]:0"].map(parseListenAddress)).toEqual([{ port: 80 }, { host: "::1", port: 0 }]);
});

test.each(["8080", "host:99999"])("the address %s is refused", (address) => {
  expect(() => parseListenAddress(address)).toThrow("write host:port");
});

test("an address that is taken is named", async () => {
  const { host } = new URL((await serve({})).url);
  await expect(serveHealth(host, {})).rejects.toThrow(`cannot serve health and metrics on ${host}`);
});

const log = createLogger("silent");
const newSocket = () => join(scratchFolder(), "probes");

async function probe(socketPath, path) {
  const [response] = await once(httpGet({ socketPath, path }), "response");
  return [response.statusCode, await text(response)];
}

test("a probe socket answers for its own process, which takes the address once that is free", async () => {
  const [old, probeSocket] = [await serve({ metrics: async () => "old" }), newSocket()];
  const sources = { unhealthy: () => [], unready: () => ["starting"], metrics: async () => "new" };
  const server = await serveHealthWithProbeSocket({ address: new URL(old.url).host, probeSocket, log }, sources);
  onTestFinished(() => server.close());
  expect(await probe(probeSocket, "/readyz")).toEqual([503, "starting\n"]);
  expect(await probe(probeSocket, "/metrics")).toEqual([200, ""]);
  expect(await old.get("/metrics")).toEqual([200, "old"]);
  await old.close();
  await expect.poll(() => old.get("/metrics")).toEqual([200, "new"]);
});

test("with a probe socket, an address that can never be served is still an error", async () => {
  const serving = serveHealthWithProbeSocket({ address: "8080", probeSocket: newSocket(), log }, {});
  await expect(serving).rejects.toThrow("write host:port");
});

test("a file at the probe socket's path is left alone", async () => {
  const probeSocket = newSocket();
  writeFileSync(probeSocket, "data");
  const serving = serveHealthWithProbeSocket({ address: "127.0.0.1:0", probeSocket, log }, {});
  await expect(serving).rejects.toThrow(`cannot answer probes on ${probeSocket}`);
  expect(readFileSync(probeSocket, "utf8")).toBe("data");
});

test("the probe socket of a killed process is replaced", async () => {
  const probeSocket = newSocket();
  const program = "net.createServer().listen(process.argv[1], () => process.kill(process.pid, 'SIGKILL'))";
  spawnSync(process.execPath, ["-e", program, probeSocket]);
  expect(statSync(probeSocket).isSocket()).toBe(true);
  const server = await serveHealthWithProbeSocket({ address: "127.0.0.1:0", probeSocket, log }, { unready: () => [] });
  onTestFinished(() => server.close());
  expect(await probe(probeSocket, "/readyz")).toEqual([200, "ok\n"]);
});
