import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { credentialsFor } from "../../../../src/release/registry/credentials.ts";
import { pullRelease } from "../../../../src/release/registry/pull.ts";
import { parseImageReference } from "../../../../src/release/registry/reference.ts";
import { login, pullSecret } from "../../../support/registry.ts";
import { scratchFolder, writeFiles } from "../../../support/releases.ts";
import { basic, guarded } from "./fixtures.ts";

/** A registry that needs a login, and a Docker config whose credential helper has it. */
async function withHelper() {
  const { registry, image, digest } = await guarded(basic, "Basic");
  const answer = JSON.stringify({ Username: login.username, Secret: login.password });
  const config = JSON.stringify({ auths: {}, credHelpers: { [registry.host]: "test" } });
  const script = `#!/bin/sh\n[ "$1 $(cat)" = "get ${registry.host}" ] && echo '${answer}'\n`;
  const dir = writeFiles(scratchFolder(), Object.entries({ config, "docker-credential-test": script }));
  chmodSync(join(dir, "docker-credential-test"), 0o755);
  vi.stubEnv("PATH", `${dir}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { image, digest, config, authFile: join(dir, "config") };
}

test("a config file's credential helper is run", async () => {
  const { image, digest, authFile } = await withHelper();
  expect(await pullRelease(image, { authFile })).toMatchObject({ digest });
});

test("a credential helper that is not on the PATH is named", async () => {
  const { image, authFile } = await withHelper();
  vi.unstubAllEnvs();
  await expect(pullRelease(image, { authFile })).rejects.toThrow(/docker-credential-test is not on the PATH/);
});

test("a credential helper that fails does not hide the file's other logins", async () => {
  const { registry, image, digest } = await guarded(basic, "Basic");
  const config = JSON.stringify({ auths: { [registry.host]: login }, credsStore: "not-installed" });
  const authFile = join(writeFiles(scratchFolder(), [["config", config]]), "config");
  expect(await pullRelease(image, { authFile })).toMatchObject({ digest });
});

test("a file in the older format, with a BOM, is read", async () => {
  const { registry, image, digest } = await guarded(basic, "Basic");
  const config = `\uFEFF${JSON.stringify({ [registry.host]: login })}\r\n`;
  const authFile = join(writeFiles(scratchFolder(), [["config", config]]), "config");
  expect(await pullRelease(image, { authFile })).toMatchObject({ digest });
});

test("a pull secret's credential helper is ignored", async () => {
  const { image, config } = await withHelper();
  await expect(pullRelease(image, { pullSecrets: [config] })).rejects.toThrow(/none is configured/);
});

test("an invalid pull secret is not quoted in the error, and does not stop other logins", async () => {
  const { image, registry, digest } = await guarded(basic, "Basic");
  await expect(pullRelease(image, { pullSecrets: ["hunter2"] })).rejects.toThrow(/, and [\w' -]+secret is not JSON$/);
  expect(await pullRelease(image, { pullSecrets: ["hunter2", pullSecret(registry.host)] })).toMatchObject({ digest });
});

test("matching logins are listed with the most specific first", async () => {
  const keys = ["*.example", "https://r.example/v1/", "r.example/team", "r.example/te", "r.example:1", "xr.example"];
  const secret = JSON.stringify(Object.fromEntries(keys.map((username) => [username, { username }])));
  const found = [];
  for await (const one of credentialsFor(parseImageReference("r.example/team/app"), { pullSecrets: [secret] }))
    found.push(one);
  expect(found.map((entry: any) => entry.username)).toEqual(["r.example/team", "https://r.example/v1/", "*.example"]);
});
