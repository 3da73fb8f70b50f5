import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { pushRelease } from "../../../../src/release/registry/push.ts";
import { envelopeBytes, signBytes } from "../../../../src/release/signatures/cosign.ts";
import { signatureEntries } from "../../../../src/release/signatures/config-maps.ts";
import { parseTrust, parseTrustedKey } from "../../../../src/release/signatures/trust.ts";
import { verifyRelease } from "../../../../src/release/signatures/verify.ts";
import { createAuthority } from "../../../../src/sandbox/authority.ts";
import { serve } from "../../../support/http.ts";
import { serveRegistry } from "../../../support/registry.ts";
import { configMap, scratchFolder, writeFiles, writeRelease } from "../../../support/releases.ts";
import { cosignKey, openPgpKey, serveSignatures, verificationConfigMap } from "../../../support/signing.ts";

const digest = `sha256:${"ab".repeat(32)}`;
const image = `registry.example/release@${digest}`;
const [team, other] = [await openPgpKey(), await openPgpKey()];
const [byTeam, byOther] = [await team.sign(digest), await other.sign(digest)];
const trusting = async (stores: string[] = [], keys: Record<string, string> = { team: team.publicKey }) => [
  await parseTrust(verificationConfigMap(keys, stores)),
];
const holding = (of: string, signatures: Buffer[]) => [
  { ...configMap("a", "signatures"), binaryData: signatureEntries(of, signatures) },
];

async function published(version = "1.0.0") {
  const registry = await serveRegistry();
  return { registry, ...(await pushRelease(writeRelease({ version, files: {} }), `${registry.host}/release`)) };
}

test("a tag cannot be verified", async () => {
  await expect(verifyRelease("registry.example/release:1", { trusted: await trusting() })).rejects.toThrow(/by a tag/);
});

test("nothing can be verified without a trusted key", async () => {
  await expect(verifyRelease(image, { trusted: [] })).rejects.toThrow(/no key is trusted/);
  await expect(verifyRelease(image, { trusted: [{ keys: [] }] })).rejects.toThrow(/no key is trusted/);
});

test("a store that hangs does not delay one that has the signature", async () => {
  const hanging = await serve(() => {});
  const store = await serveSignatures(digest, [Buffer.from("junk"), byOther, byTeam]);
  const patient = { idleTimeoutMs: 2 ** 30, timeoutMs: 2 ** 30 };
  const verified = await verifyRelease(image, { trusted: await trusting([hanging.url, store.url]), ...patient });
  expect(verified).toEqual({ digest, signedBy: ["verifier-public-key-team"], signatures: [byTeam] });
});

test.each([
  ["no signature", [], /is not signed by .*no signature was found/],
  ["another key's signature", [byOther], /is not signed by .*another key/],
  ["an oversized signature", [Buffer.alloc(60_000)], /larger than/],
])("the error says that a store has %s", async (_, signatures, message) => {
  const { url } = await serveSignatures(digest, signatures);
  await expect(verifyRelease(image, { trusted: await trusting([url]) })).rejects.toThrow(message);
});

test("an unreachable store is not reported as an unsigned release", async () => {
  const trusted = await trusting([(await serve(() => {})).url]);
  await expect(verifyRelease(image, { trusted, timeoutMs: 50 })).rejects.toThrow(
    /^cannot check the signature .*timed out/,
  );
});

test.each([
  ["is down", 503, /answered 503/],
  ["wants a login", 401, /needs a login/],
  ["limits requests", 429, /too many requests/],
  ["cannot be reached", 0, /: 127.0.0.1:1 cannot be reached: connect ECONNREFUSED 127.0.0.1:1$/],
])("a registry that %s is reported as that, and not as a missing signature", async (_, status, cause) => {
  const { host } = await serve((_request, response) => response.writeHead(status, { "retry-after": "3600" }).end());
  const trusted = [{ keys: [await parseTrustedKey(cosignKey().publicKey, "ours")] }];
  const { message } = await verifyRelease(`${status ? host : "127.0.0.1:1"}/r@${digest}`, { trusted }).catch((e) => e);
  expect(message).toMatch(cause);
  expect(message).toMatch(/^cannot check the signature of /);
  expect(message).not.toMatch(/not signed|no signature/);
});

test("a signature in a ConfigMap needs no store", async () => {
  const store = await serveRegistry();
  const options = { trusted: await trusting([store.url]), configMaps: holding(digest, [byOther, byTeam]) };
  expect((await verifyRelease(image, options)).signatures).toEqual([byTeam]);
  expect(store.requests).toEqual([]);
});

const bothKeys = { team: team.publicKey, other: other.publicKey };
const signedByTeam = { configMaps: holding(digest, [byTeam]) };

test("every key of a trust must have signed", async () => {
  const trusted = await trusting([], bothKeys);
  await expect(verifyRelease(image, { trusted, ...signedByTeam })).rejects.toThrow(/not signed by \S+-other:/);
});

test("the signatures of one trust may come from different places", async () => {
  const dir = writeFiles(scratchFolder(), [[`${digest.replace(":", "=")}/signature-1`, byOther]]);
  const trusted = await trusting([pathToFileURL(dir).href], bothKeys);
  expect((await verifyRelease(image, { trusted, ...signedByTeam })).signatures).toEqual([byTeam, byOther]);
});

test("any one trust is enough", async () => {
  const trusted = [...(await trusting([], bothKeys)), ...(await trusting())];
  expect((await verifyRelease(image, { trusted, ...signedByTeam })).signatures).toEqual([byTeam]);
});

/** Verifies with the cluster's own stores, where the release's store has the signature. */
async function verifyWithStores(...signatureStores: { url: string; ca?: string }[]) {
  const trusted = await trusting([(await serveSignatures(digest, [byTeam])).url]);
  return verifyRelease(image, { trusted, signatureStores });
}

test("the cluster's stores replace the release's, even when the list is empty", async () => {
  await expect(verifyWithStores()).rejects.toThrow(/no signature was found/);
});

test("a cluster's store is checked against its own CA", async () => {
  const authority = await createAuthority("store");
  const { url } = await serveSignatures(digest, [byTeam], await authority.issue("localhost"));
  await expect(verifyWithStores({ url })).rejects.toThrow(/certificate is not trusted/);
  expect(await verifyWithStores({ url, ca: authority.cert })).toMatchObject({ digest });
});

test("a cluster's store cannot be a file", async () => {
  const url = pathToFileURL(scratchFolder()).href;
  await expect(verifyWithStores({ url })).rejects.toThrow(/not an http or https URL/);
});

test("a cosign signature verifies for its key alone", async () => {
  const { image } = await published();
  const [key, stranger] = [cosignKey(), cosignKey()];
  const trusted = [{ keys: [await parseTrustedKey(key.publicKey, "ours")] }];
  await expect(verifyRelease(image, { trusted })).rejects.toThrow(/not signed by ours: no signature was found/);
  await stranger.sign(image);
  await expect(verifyRelease(image, { trusted })).rejects.toThrow(/not signed by ours: .*another key/);
  await key.sign(image);
  expect((await verifyRelease(image, { trusted })).signedBy).toEqual(["ours"]);
});

test("a saved cosign signature needs no registry", async () => {
  const [{ registry, image, digest }, key] = [await published(), cosignKey()];
  const trusted = [{ keys: [await parseTrustedKey(key.publicKey, "ours")] }];
  await key.sign(image);
  const { signatures } = await verifyRelease(image, { trusted });
  registry.content.clear();
  expect((await verifyRelease(image, { trusted, configMaps: holding(digest, signatures) })).signedBy).toEqual(["ours"]);
});

test("cosign signatures that are moved to another release do not verify it", async () => {
  const [signed, unsigned, key] = [await published(), await published("2.0.0"), cosignKey()];
  await key.sign(signed.image);
  for (const [name, bytes] of signed.registry.content) {
    unsigned.registry.content.set(name.replace(`-${signed.digest.slice(7)}`, `-${unsigned.digest.slice(7)}`), bytes);
  }
  const trusted = await trusting([], { key: key.publicKey });
  await expect(verifyRelease(unsigned.image, { trusted })).rejects.toThrow(/for another image/);
});

test("cosign signatures are found in a mirror while the source hangs", async () => {
  const [{ registry, image, digest }, key, source] = [await published(), cosignKey(), await serve(() => {})];
  await key.sign(image);
  const mirrors = [{ source: source.host, mirrors: [registry.host] }];
  const options = { trusted: await trusting([], { key: key.publicKey }), mirrors, idleTimeoutMs: 2 ** 30 };
  expect(await verifyRelease(`${source.host}/release@${digest}`, options)).toMatchObject({ digest });
});

test("the error says that a mirror lacks the signature while the source cannot be reached", async () => {
  const { registry, digest } = await published();
  const mirrors = [{ source: "127.0.0.1:1", mirrors: [registry.host] }];
  const options = { trusted: await trusting([], { key: cosignKey().publicKey }), mirrors };
  await expect(verifyRelease(`127.0.0.1:1/release@${digest}`, options)).rejects.toThrow(
    /cannot be reached.*; the places that answered have none by/,
  );
});

test("an attestation by the trusted key is no signature", async () => {
  const [release, key] = [await published(), cosignKey()];
  const subject = [{ digest: { sha256: release.digest.slice(7) } }];
  const payload = Buffer.from(JSON.stringify({ subject, predicateType: "https://scanner.example/failed" }));
  const signature = signBytes(key.pair.privateKey, envelopeBytes(payload));
  const saved = { version: 1, format: "statement", payload: payload.toString("base64"), signature };
  const configMaps = holding(release.digest, [Buffer.from(JSON.stringify(saved))]);
  const trusted = await trusting([], { key: key.publicKey });
  await expect(verifyRelease(release.image, { trusted, configMaps })).rejects.toThrow(/predicateType/);
});
