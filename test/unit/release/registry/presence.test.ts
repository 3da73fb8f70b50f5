import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkPresence } from "../../../../src/release/registry/presence.ts";
import { freePort } from "../../../../src/sandbox/server.ts";
import { serve } from "../../../support/http.ts";
import { pullSecret } from "../../../support/registry.ts";
import { scratchFolder } from "../../../support/releases.ts";

/** Answers every request with `status` and `code`, which a test may change. */
async function registry(status: number, code = "MANIFEST_UNKNOWN", headers = {}) {
  const state = { status, requests: [] as string[] };
  const { host } = await serve((request, response) => {
    state.requests.push(request.method!);
    response.writeHead(state.status, headers).end(JSON.stringify({ errors: [{ code }] }));
  });
  return Object.assign(state, { host, release: `${host}/release:1`, image: `${host}/web:1` });
}
const present = { absent: [], unchecked: [] };
const unchecked = (cause: string) => ({
  absent: [],
  unchecked: [{ image: expect.any(String), cause: expect.stringContaining(cause) }],
});

test.each([
  [200, "", present],
  [404, "MANIFEST_UNKNOWN", { absent: [expect.any(String)], unchecked: [] }],
  [404, "NAME_UNKNOWN", { absent: [expect.any(String)], unchecked: [] }],
  [404, "", unchecked("404")],
  [401, "UNAUTHORIZED", unchecked("login")],
  [403, "DENIED", unchecked("403")],
  [429, "", unchecked("429")],
  [503, "MANIFEST_UNKNOWN", unchecked("503")],
])("the answer %i %s", async (status, code, expected) => {
  const { release, image } = await registry(status, code);
  expect(await checkPresence(release, [image], {})).toEqual(expected);
});

test("a busy registry is not asked for every image", async () => {
  const { release, image, requests } = await registry(429);
  const images = Array.from({ length: 190 }, (_, index) => `${image}${index}`);
  expect((await checkPresence(release, images, {})).unchecked).toHaveLength(190);
  expect(requests.length).toBeLessThanOrEqual(8);
});

test("another registry is not asked, even after a redirect", async () => {
  const other = await registry(404);
  const home = await registry(307, "", { location: `http://${other.host}/v2/web/manifests/1` });
  expect((await checkPresence(home.release, [home.image, other.image], {})).unchecked).toHaveLength(2);
  expect(other.requests).toEqual([]);
});

test.each([
  [200, 404, false, present],
  [404, 200, false, present],
  [404, 404, false, { absent: [expect.any(String)] }],
  [503, 404, false, unchecked("503")],
  [404, 503, false, unchecked("503")],
  [404, 200, true, { absent: [expect.any(String)] }],
])("a mirror answers %i and its source %i, which is never contacted: %s", async (first, second, never, expected) => {
  const [mirror, source] = [await registry(first), await registry(second)];
  const mirrors = [{ source: source.host, mirrors: [mirror.host], neverContactSource: never }];
  expect(await checkPresence(source.release, [source.image], { mirrors })).toMatchObject(expected);
});

test("an image that the release's registry mirrors is absent only if its source is never contacted", async () => {
  const [home, other] = [await registry(404), await registry(200)];
  const check = (neverContactSource: boolean) =>
    checkPresence(home.release, [other.image], {
      mirrors: [{ source: other.host, mirrors: [home.host], neverContactSource }],
    });
  expect([await check(false), (await check(true)).absent]).toEqual([unchecked("does not hold"), [other.image]]);
  expect(other.requests).toEqual([]);
});

test("an absent image stays absent through an outage, until it is pushed", async () => {
  const [home, known, counts] = [await registry(404), new Map(), [] as number[]];
  for (home.status of [404, 503, 200])
    counts.push((await checkPresence(home.release, [home.image], {}, known)).absent.length);
  expect(counts).toEqual([1, 1, 0]);
});

test.each([
  [404, "source", { absent: [expect.any(String)] }],
  [503, "source", unchecked("503")],
  [404, "mirror", unchecked("cannot be reached")],
])("one location answers %i, and the %s cannot be reached", async (status, down, expected) => {
  const hosts = [(await registry(status)).host, `127.0.0.1:${await freePort()}`];
  const [mirror, source] = down === "source" ? hosts : hosts.toReversed();
  const mirrors = [{ source: source!, mirrors: [mirror!] }];
  expect(await checkPresence(`${source}/release:1`, [`${source}/web:1`], { mirrors })).toMatchObject(expected);
});

test("a login follows no redirect, from the registry's root or from its token service", async () => {
  const other = await registry(200);
  const { host, url } = await serve(({ url: path }, response) => {
    const challenge = { "www-authenticate": `Bearer realm="${url}/token"` };
    if (path!.includes("/manifests/")) response.writeHead(path!.includes("hidden") ? 404 : 401, challenge).end();
    else response.writeHead(307, { location: `http://${other.host}/v2/` }).end();
  });
  const authFile = join(scratchFolder(), "config.json");
  writeFileSync(authFile, pullSecret(host));
  const presence = await checkPresence(`${host}/release:1`, [`${host}/hidden:1`, `${host}/web:1`], { authFile });
  expect([presence.unchecked.length, other.requests]).toEqual([2, []]);
});
