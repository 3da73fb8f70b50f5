import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Requests } from "../../../src/kube/requests.ts";
import { httpRequest } from "../../../src/release/http/request.ts";
import { createAuthority } from "../../../src/sandbox/authority.ts";
import { certificateChain } from "../../support/certificates.ts";
import { serve } from "../../support/http.ts";
import { scratchFolder } from "./fixtures.ts";

afterEach(() => void vi.unstubAllEnvs());

const chain = await certificateChain();
const stranger = (await createAuthority("stranger")).cert;
const start = async () => (await serve((_, response) => response.end("{}"), { cert: chain.cert, key: chain.key })).url;

async function askApiServer(url: string, ca?: string) {
  const requests = new Requests({ server: new URL(url), identify: async () => ({ headers: {}, tls: { ca } }) }, "test");
  onTestFinished(() => requests.close());
  return requests.json("GET", "/");
}

let routes = 0;
// Another timeout makes another route, which reads the environment again.
const askRegistry = async (url: string, ca?: string) =>
  JSON.parse(String(await (await httpRequest(url, { ca, idleTimeoutMs: 60_000 + routes++ })).bytes()));

describe.each([
  ["an API server", askApiServer],
  ["a registry", askRegistry],
])("%s", (_, ask) => {
  test.each([
    ["the root", chain.root],
    ["the intermediate", chain.intermediate],
    ["its own certificate", chain.leaf],
    ["the root beside an expired copy of the intermediate", chain.root + chain.expiredIntermediate],
    ["a root after a damaged certificate", stranger.replace(/\n.{64}\n/, "\n") + chain.root],
    ["a root that Windows saved", `\uFEFF${chain.root.replaceAll("\n", "\r\n")}`],
  ])("is trusted by %s", async (_, ca) => {
    expect(await ask(await start(), ca)).toEqual({});
  });

  test.each([stranger, chain.expiredIntermediate, "no certificate", undefined])(
    "is not trusted by anything else",
    async (ca) => {
      await expect(ask(await start(), ca)).rejects.toThrow("certificate");
    },
  );

  test.each(["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"])("is trusted through %s", async (name) => {
    const { dir, write } = scratchFolder();
    const file = write("ca.pem", chain.intermediate);
    vi.stubEnv(name, name === "SSL_CERT_DIR" ? `/nowhere:${dir}` : file);
    expect(await ask(await start())).toEqual({});
  });
});

test("a registry's CA adds to the environment's, and a kubeconfig's replaces them", async () => {
  vi.stubEnv("NODE_EXTRA_CA_CERTS", scratchFolder().write("ca.pem", chain.root));
  const url = await start();
  expect(await askRegistry(url, stranger)).toEqual({});
  await expect(askApiServer(url, stranger)).rejects.toThrow("certificate");
});
