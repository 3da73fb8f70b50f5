import { expect, onTestFinished, test, vi } from "vitest";
import { RateLimits } from "../../../../src/release/http/rate-limits.ts";
import { resolveDigest } from "../../../../src/release/registry/locate.ts";
import { storeSignatures } from "../../../../src/release/signatures/stores.ts";
import { serve } from "../../../support/http.ts";
import { pushLayers } from "../../../support/layers.ts";
import { serveRegistry } from "../../../support/registry.ts";

async function limited(status: number, headers: object) {
  vi.setSystemTime("2030-01-01T00:00:00Z");
  onTestFinished(() => void vi.useRealTimers());
  const registry = await serveRegistry();
  registry.intercept = (_, response) => response.writeHead(status, { ...headers }).end();
  const rateLimits = new RateLimits();
  const resolve = (more = {}) =>
    resolveDigest(`${registry.host}/release:1`, { rateLimits, ...more }).catch((error) => error.message);
  return { registry, rateLimits, resolve };
}

test.each([
  [429, { "retry-after": "600" }, "00:10:00", 1],
  [503, { "retry-after": "Tue, 01 Jan 2030 00:20:00 GMT" }, "00:20:00", 1],
  [429, { "retry-after": "999999999" }, "01:00:00", 1],
  [429, {}, "00:01:00", 4],
])("after a %i with %j, a registry is left alone until %s", async (status, headers, time, tries) => {
  const { registry, resolve } = await limited(status, headers);
  const [message, end] = [await resolve(), `2030-01-01T${time}Z`];
  expect(message).toMatch(new RegExp(`answered ${status} .* until ${end}$`));
  vi.setSystemTime(Date.parse(end) - 1);
  expect([await resolve(), registry.requests.length]).toEqual([message, tries]);
  vi.setSystemTime(end);
  registry.intercept = () => false;
  expect(await resolve()).toMatch(/was not found/);
});

test("a mirror is asked while the source has to wait", async () => {
  const [{ registry, resolve }, mirror] = [await limited(429, { "retry-after": "600" }), await serveRegistry()];
  const { digest } = await pushLayers(`${mirror.host}/release:1`, []);
  await resolve();
  expect(await resolve({ mirrors: [{ source: registry.host, mirrors: [mirror.host] }] })).toBe(digest);
});

test("a token service's wait holds for its registry", async () => {
  const tokens = await serve((_, response) => response.writeHead(429, { "retry-after": "600" }).end());
  const { registry, resolve } = await limited(401, { "www-authenticate": `Bearer realm="${tokens.url}"` });
  await resolve();
  expect([await resolve(), registry.requests.length]).toEqual([expect.stringContaining(`${tokens.host} answered`), 1]);
});

test("a signature store's wait is kept too", async () => {
  const { registry: store, rateLimits } = await limited(429, { "retry-after": "600" });
  const read = () => storeSignatures({ url: store.url }, "sha256:0", { rateLimits }).next();
  await expect(read()).rejects.toThrow(/too many requests/);
  await expect(read()).rejects.toThrow(/too many requests/);
  expect(store.requests).toHaveLength(1);
});
