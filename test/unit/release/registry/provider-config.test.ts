import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readProviderConfig } from "../../../../src/release/registry/provider-config.ts";
import { toYaml } from "../../../../src/yaml/parse.ts";
import { standInProvider } from "../../../support/credential-provider.ts";

test("YAML with a BOM and CRLF is read", async () => {
  const { configFile, dir } = standInProvider(["*.example"], { defaultCacheDuration: "1h30m0.5s" });
  const yaml = toYaml(JSON.parse(readFileSync(configFile, "utf8")));
  writeFileSync(configFile, `\uFEFF${yaml.replaceAll("\n", "\r\n")}`);
  expect(await readProviderConfig(configFile, dir)).toMatchObject([
    { program: `${dir}/plugin`, matchImages: ["*.example"], defaultCacheDuration: 5_400_500 },
  ]);
});

test.each([
  [{ name: "../plugin" }, /name: expected the name of a file/],
  [{ name: ".." }, /name: expected the name of a file/],
  [{ name: "absent" }, /absent does not exist/],
  [{ name: "config" }, /is not executable/],
  [{ matchImages: [] }, /matchImages/],
  [{ defaultCacheDuration: "1d" }, /expected a duration/],
  [{ arg: [] }, /"arg"/],
  [{ tokenAttributes: { requireServiceAccount: true } }, /passes no service account token/],
])("a provider with %j is refused", async (fields, message) => {
  const { configFile, dir } = standInProvider(["r.example"], fields);
  await expect(readProviderConfig(configFile, dir)).rejects.toThrow(message);
});
