import { expect, test } from "vitest";
import { pushRelease } from "../../../src/release/registry/push.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { usePlatform } from "../../support/operator.ts";
import { serveRegistry } from "../../support/registry.ts";
import { configMap, writeRelease } from "../../support/releases.ts";
import { cosignKey } from "../../support/signing.ts";
import { declaring, secret } from "../../support/values.ts";

const platform = usePlatform();
const { cluster, get, run, succeed } = platform;
const parameters = {
  domain: { type: "string", description: "The DNS domain" },
  replicas: { type: "integer", default: 2, minimum: 2 },
  token: { type: "string", secret: true },
};
const site = configMap("default", "site", { url: "${keelson.domain} x${keelson.replicas}" });
const login = secret("default", "login", { token: "${keelson.token}", host: "${keelson.domain}" });
const release = (version: string, more = {}, data = {}) =>
  writeRelease({
    version,
    files: {
      ...declaring({ ...parameters, ...more }),
      "0000_10_site_all.yaml": [{ ...site, data: { ...site.data, ...data } }, login],
    },
  });
const operatorImage = "--image=127.0.0.1:1/keelson";

test("release info lists the parameters", async () => {
  expect(await succeed("release", "info", release("1.0.0"))).toMatch(
    /domain +string +\(required\) +The DNS domain\nreplicas +integer +2\ntoken +string, secret +\(required\)/,
  );
});

test("a dry run of an install prints every value but the secret ones", async () => {
  const flags = [operatorImage, "--dry-run", "--set=domain=one.example", "--set=token=hunter2"];
  const { code, stdout, stderr } = await run("install", release("1.0.0"), ...flags);
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("Give token with --from-secret") });
  expect(JSON.parse(atob(/values\.json: (\S+)/.exec(stdout)![1]!))).toEqual({ values: { domain: "one.example" } });
});

test("values are checked before anything is written, and then follow install, set, unset and update", async () => {
  const key = cosignKey();
  const publish = async (dir: string) => {
    const { image } = await pushRelease(dir, `${(await serveRegistry()).host}/release`);
    await key.sign(image);
    return image;
  };
  const first = await publish(release("1.0.0"));
  const second = await publish(release("1.0.1", { zones: { type: "integer" } }, { zones: "x${keelson.zones}" }));
  const data = async () => (await get(site)).data;
  async function expectRefused(args: string[], message: RegExp) {
    const mark = auditMark(cluster.sandbox);
    expect(await run(...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
    expect(writesBy(cluster.sandbox, "admin", mark).filter(({ uri }) => !uri.includes("dryRun=All"))).toEqual([]);
  }

  const install = ["install", first, operatorImage, `--trusted-key=${key.publicKeyFile}`, "--no-wait"];
  await expectRefused(
    [...install, "--set=replicas=1"],
    /domain has no value.*\n.*replicas must be at least 2\n.*token/,
  );
  await cluster.admin.create(secret("default", "login", { token: "from before", host: "old.example" }));
  await succeed(...install, "--set=domain=one.example", "--set=token=hunter2");
  platform.start(undefined, { image: first });
  await platform.expectCompleted("1.0.0");
  const listed = await succeed("values");
  expect(listed).toMatch(
    /domain +string +one.example +set +The DNS domain\nreplicas +integer +2 +default\ntoken +string +\*+ +set/,
  );
  expect(listed + (await succeed("values", "-o", "json"))).not.toContain("hunter2");

  // Adoption gives way to a secret value that was given. What it keeps instead is named.
  expect((await get(login)).data).toEqual({ token: btoa("hunter2"), host: btoa("old.example") });
  const kept = /login does not get domain.*keelson exempt Secret default\/login data.host --remove/;
  expect(listed).toMatch(kept);
  expect(await succeed("values", "set", "domain=one.example")).toMatch(kept);

  await expectRefused(["values", "set", "replicas=many"], /replicas must be an integer/);
  await expectRefused(["values", "unset", "domain"], /domain has no value/);
  const preview = await succeed("values", "set", "replicas=3", "token=swordfish", "--dry-run");
  expect(preview).toContain("one.example x3");
  expect(preview).not.toMatch(new RegExp(["swordfish", "hunter2", btoa("swordfish"), btoa("hunter2")].join("|")));
  expect(await data()).toEqual({ url: "one.example x2" });

  await cluster.admin.create(secret("default", "vault", { key: "from the vault" }));
  await succeed("values", "set", "replicas=3", "--from-secret=token=default/vault/key", "--wait");
  expect([await data(), atob((await get(login)).data.token)]).toEqual([{ url: "one.example x3" }, "from the vault"]);

  // An update that has to wait keeps its values from the running release, and gets later changes.
  await expectRefused(["update", `--to-image=${second}`, "--set=domain=two.example"], /zones has no value/);
  const laterDay = new Date(Date.now() + 3 * 86_400_000).toUTCString().slice(0, 3);
  await succeed("windows", `${laterDay} 00:00+1h UTC`);
  await succeed("update", `--to-image=${second}`, "--set=domain=two.example", "--set=zones=3");
  await succeed("values", "unset", "replicas", "--wait");
  expect(await data()).toEqual({ url: "one.example x2" });
  expect(await succeed("values")).toContain(`Set for the update to ${second}: domain, zones`);
  await succeed("windows", "--clear");
  await platform.expectCompleted("1.0.1");
  expect(await data()).toEqual({ url: "two.example x2", zones: "x3" });

  await succeed("update", "--to=1.0.0", "--wait");
  expect(await data()).toEqual({ url: "two.example x2" });
  expect(await succeed("values")).toContain("Kept for other releases: zones");
});
