import { expect, test } from "vitest";
import { digestOfBytes } from "../../../../src/release/registry/digests.ts";
import { resolveDigest } from "../../../../src/release/registry/locate.ts";
import { ManifestCache } from "../../../../src/release/registry/manifest-cache.ts";
import { createIndex, mediaTypes, parseManifest } from "../../../../src/release/registry/oci.ts";
import { pullRelease } from "../../../../src/release/registry/pull.ts";
import { serveRegistry } from "../../../support/registry.ts";
import { asText, pushLayers, references, repositoryAt } from "../../../support/layers.ts";

const top = { [references]: "refs" };
const subject = digestOfBytes(Buffer.from("subject"));
const entry = (text: string) => ({ mediaType: mediaTypes.manifest, digest: digestOfBytes(Buffer.from(text)), size: 1 });

async function start() {
  const registry = await serveRegistry();
  const image = `${registry.host}/release:1`;
  return { registry, image, repository: repositoryAt(image) };
}

test("each kind of request is retried on a transient status, an upload from its start", async () => {
  const { registry, image } = await start();
  const faults = new Map([
    ["PUT uploads", 500],
    ["PUT manifests", 503],
    ["GET manifests", 429],
    ["GET blobs", 502],
  ]);
  registry.intercept = ({ method, url }, response) => {
    const kind = `${method} ${url!.split("/").at(-2)}`;
    const status = faults.get(kind);
    return faults.delete(kind) && response.writeHead(status!).end();
  };
  await pushLayers(image, [top]);
  expect(asText((await pullRelease(image)).files)).toEqual(top);
  expect(faults.size).toBe(0);
  // One for each of the two blobs, and one for the retry.
  expect(registry.requests.filter((line) => line.startsWith("POST"))).toHaveLength(3);
});

test("a registry that keeps failing is reported with the code of its error", async () => {
  const { registry } = await start();
  registry.intercept = (_, response) => response.writeHead(503).end('{"errors":[{"code":"UNAVAILABLE"}]}');
  await expect(pullRelease(`${registry.host}/release@${subject}`)).rejects.toThrow(/answered 503 .*: UNAVAILABLE$/);
  expect(registry.requests).toHaveLength(4);
});

test("a tag is resolved without a GET", async () => {
  const { registry, image } = await start();
  const { digest } = await pushLayers(image, [top]);
  registry.requests.length = 0;
  expect(await resolveDigest(image)).toBe(digest);
  await expect(resolveDigest(`${image}0`)).rejects.toThrow(/manifest 10 was not found/);
  expect(registry.requests).toEqual(["HEAD /v2/release/manifests/1", "HEAD /v2/release/manifests/10"]);
});

test.each([200, 403, 405, 501])("a tag is read with GET if HEAD answers %i and no digest", async (status) => {
  const { registry, image } = await start();
  const { digest } = await pushLayers(image, [top]);
  registry.intercept = ({ method }, response) => method === "HEAD" && response.writeHead(status).end();
  registry.requests.length = 0;
  expect(await pullRelease(image)).toMatchObject({ digest });
  expect(registry.requests.filter((line) => /^GET.*manifests/.test(line))).toEqual([
    "GET /v2/release/manifests/1",
    `GET /v2/release/manifests/${digest.replace(":", "-")}.images`,
  ]);
});

test("a retry downloads a manifest again only if its tag has moved", async () => {
  const { registry, image } = await start();
  const options = { manifests: new ManifestCache() };
  const digests = [];
  for (const text of ["first", "second"]) {
    await pushLayers(image, [{ [references]: text }]);
    await pullRelease(image, options);
    digests.push((await pullRelease(image, options)).digest);
  }
  expect(registry.requests.filter((line) => /^GET.*manifests/.test(line))).toEqual(
    digests.map((digest) => `GET /v2/release/manifests/${digest}`),
  );
});

test("Retry-After is honoured until the pull times out", async () => {
  const { registry, image } = await start();
  registry.intercept = (_, response) => response.writeHead(503, { "retry-after": "25" }).end();
  await expect(pullRelease(image, { timeoutMs: 400 })).rejects.toThrow(/timed out/);
  expect(registry.requests.length).toBeLessThan(2);
});

async function withReferrerPages(last: number) {
  const { registry, repository } = await start();
  registry.intercept = ({ url }, response) => {
    const page = Number(url!.split("=")[1] ?? 0);
    const link = `<?page=0>; rel="first"${page < last ? `, <?page=${page + 1}>; rel="next"` : ""}`;
    return response.writeHead(200, { link }).end(createIndex([entry(`${page}`)]).bytes);
  };
  return repository;
}

test("referrers are read from every page", async () => {
  expect(await (await withReferrerPages(2)).referrers(subject)).toEqual(["0", "1", "2"].map(entry));
});

test("endless pages of referrers are an error", async () => {
  await expect((await withReferrerPages(Infinity)).referrers(subject)).rejects.toThrow(/more than 32 pages/);
});

async function referrersWhenApiAnswers(status: number, headers = {}, body = "") {
  const { registry, repository } = await start();
  await repository.putManifest(createIndex([entry("a")]), subject.replace(":", "-"));
  registry.intercept = ({ url }, response) =>
    url!.includes("/referrers/") && response.writeHead(status, { "retry-after": "3600", ...headers }).end(body);
  return repository.referrers(subject);
}

test.each<[number, object?, string?]>([
  [400],
  [401],
  [401, { "www-authenticate": 'Basic realm="harbor"' }],
  [403],
  [404],
  [405],
  [406],
  [501],
  [200],
  [200, { "content-type": "text/html" }, "<html>"],
  [200, { "content-type": "application/json" }, '{"schemaVersion":2,"manifests":[]}'],
])("referrers come from a tag if the API answers %i %j", async (status, headers, body) => {
  expect(await referrersWhenApiAnswers(status, headers, body)).toEqual([entry("a")]);
});

test.each([429, 503, 522])("a %i from the referrers API is an error", async (status) => {
  await expect(referrersWhenApiAnswers(status)).rejects.toThrow(`answered ${status}`);
});

test("a damaged index from the referrers API is an error", async () => {
  await expect(referrersWhenApiAnswers(200, { "content-type": mediaTypes.index }, "{")).rejects.toThrow(/not JSON/);
});

const { bytes } = createIndex([]);

async function putManifestStoredAs(digest: string) {
  const { registry, repository } = await start();
  registry.intercept = (_, response) => response.writeHead(201, { "docker-content-digest": digest }).end();
  await repository.putManifest(parseManifest(bytes, digestOfBytes(bytes, "sha512")), "1");
}

test("a registry may store a manifest under another digest algorithm", async () => {
  await expect(putManifestStoredAs(digestOfBytes(bytes))).resolves.toBeUndefined();
});

test("a registry that stores a manifest under a wrong digest is an error", async () => {
  await expect(putManifestStoredAs(subject)).rejects.toThrow(`as ${subject}`);
});
