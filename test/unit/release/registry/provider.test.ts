import { expect, onTestFinished, test, vi } from "vitest";
import { readProviderConfig } from "../../../../src/release/registry/provider-config.ts";
import { CredentialProvider, matchesImage } from "../../../../src/release/registry/provider.ts";
import { pullRelease } from "../../../../src/release/registry/pull.ts";
import { parseImageReference } from "../../../../src/release/registry/reference.ts";
import { standInProvider } from "../../../support/credential-provider.ts";
import { login } from "../../../support/registry.ts";
import { basic, guarded } from "./fixtures.ts";

async function start(pattern: string, more?: object) {
  const plugin = standInProvider([pattern], more);
  const provider = new CredentialProvider((await readProviderConfig(plugin.configFile, plugin.dir))[0]!);
  const first = async (image: string) => (await provider.loginsFor(parseImageReference(image)).next()).value;
  return { ...plugin, first, options: { credentialProviders: [provider] } };
}

test.each([
  ["*.dkr.ecr.*.example", "123.dkr.ecr.eu-west-1.example/a", true],
  ["*-docker.pkg.example", "europe-docker.pkg.example/a", true],
  ["*.example", "a.b.example/a", false],
  ["r.*", "r.example:5000/a", false],
  ["r.example", "r-example.test/a", false],
  ["r.example:5000/team", "r.example:5000/team/a", true],
  ["r.example/team", "r.example/other/a", false],
  ["index.docker.io", "busybox", true],
])("%s matches %s: %s", (pattern, image, expected) => {
  expect(matchesImage(pattern, parseImageReference(image))).toBe(expected);
});

test("a plugin gets its arguments, variables and the request, and only for its images", async () => {
  const plugin = await start("*.example", { args: ["get", "it"], env: [{ name: "REGION", value: "north" }] });
  plugin.answer({ auth: { "*.example": { username: "any" }, "r.example/a": login, "x.example": { username: "x" } } });
  expect([await plugin.first("r.test/a"), await plugin.first("r.example/a:1")]).toEqual([undefined, login]);
  expect(plugin.calls()).toEqual([
    'get it north {"kind":"CredentialProviderRequest","apiVersion":"credentialprovider.kubelet.k8s.io/v1","image":"r.example/a"}',
  ]);
});

test.each([
  [{ cacheKeyType: "Image" }, 3],
  [{ cacheKeyType: "Registry" }, 2],
  [{ cacheKeyType: "Global" }, 1],
  [{ cacheKeyType: "Global", cacheDuration: "0s" }, 4],
])("with %j, four pulls run the plugin %i times", async (fields, runs) => {
  const plugin = await start("*.example");
  plugin.answer({ auth: { "*.example": login }, ...fields });
  for (const image of ["r.example/a", "r.example/a", "r.example/b", "s.example/a"])
    expect(await plugin.first(image)).toEqual(login);
  expect(plugin.calls()).toHaveLength(runs);
});

test.each([
  [{}, 3_600_000],
  [{ cacheDuration: "6h0m0s" }, 21_600_000],
])("with %j, a login is kept for %i ms", async (fields, ms) => {
  onTestFinished(() => void vi.useRealTimers());
  const [plugin, runs] = [await start("r.example"), [] as number[]];
  plugin.answer({ auth: { "r.example": login }, ...fields });
  for (const now of [0, ms - 1, ms]) {
    vi.setSystemTime(now);
    await Promise.all([plugin.first("r.example/a"), plugin.first("r.example/a")]);
    runs.push(plugin.calls().length);
  }
  expect(runs).toEqual([1, 1, 2]);
});

test("a cached login that the registry refuses is replaced within the same pull", async () => {
  const { registry, image, digest } = await guarded(basic, "Basic");
  const plugin = await start(registry.host);
  plugin.answer({ auth: { [registry.host]: { ...login, password: "expired" } } });
  await expect(pullRelease(image, plugin.options)).rejects.toThrow(/refused the login/);
  plugin.answer({ auth: { [registry.host]: login } });
  expect(await pullRelease(image, plugin.options)).toMatchObject({ digest });
  expect(plugin.calls()).toHaveLength(2);
});

test.each([
  [{}, 3, /needs a login to pull from team\/release, and the credential provider plugin failed \(3\)$/],
  [{ cacheKeyType: "Pod" }, 0, /credential provider plugin is not valid: cacheKeyType/],
  [{ apiVersion: "credentialprovider.kubelet.k8s.io/v1beta1" }, 0, /is not valid: apiVersion/],
])("a plugin that answers %j and exits with %i is named, and not quoted", async (fields, code, expected) => {
  const { registry, image } = await guarded(basic, "Basic");
  const plugin = await start(registry.host);
  plugin.answer({ auth: { [registry.host]: login }, ...fields }, code);
  const { message } = await pullRelease(image, plugin.options).catch((error) => error);
  expect(message).toMatch(expected);
  expect(message).not.toContain(login.password);
});
