import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { pushRelease } from "../../src/release/registry/push.ts";
import { keelson, keelsonPath } from "../support/cli.ts";
import { serve } from "../support/http.ts";
import { repositoryAt } from "../support/layers.ts";
import { startRegistry } from "../support/registry.ts";
import { scratchFolder } from "../support/releases.ts";
import { cosignKey } from "../support/signing.ts";
import { randomLayer, releaseWith, vendorImage } from "../support/vendor.ts";
import { outsideTools } from "./outside.ts";

const [vendor, site] = await Promise.all([startRegistry(), startRegistry()]);
afterAll(() => Promise.all([vendor.stop(), site.stop()]));
const { run } = outsideTools(site);
const [base, amd, arm] = [await randomLayer(2 ** 20), await randomLayer(), await randomLayer()];
const app = await vendorImage(`${vendor.host}/app`, { amd64: [base, amd], arm64: [base, arm] });
const release = releaseWith("1.0.0", app);
const copyIn = (repository: string, image = app) => `${repository}@${image.split("@")[1]}`;
const validate = (image: string, ...more: string[]) => run("crane", "validate", "--remote", image, ...more);

async function push(...args: string[]) {
  const result = await keelson(["release", "push", ...args]);
  if (result.code !== 0) throw new Error(result.stderr);
  return result;
}

/** The vendor's registry under another name. While `state.stalls`, it sends only the start of the large layer. */
async function watchedVendor() {
  const state = { stalls: false, layers: [] as string[] };
  const { host } = await serve((request, response) => {
    const { method, url, headers } = request;
    const layer = Object.entries({ base, amd, arm }).find(
      ([, { digest }]) => method === "GET" && url!.endsWith(digest),
    );
    if (layer) state.layers.push(layer[0]);
    if (layer?.[0] === "base" && state.stalls) return void response.write(base.bytes.subarray(0, 2 ** 19));
    const passed = forward(`http://${vendor.host}${url}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(passed.on("error", () => response.destroy()));
  });
  return { state, host, release: releaseWith("1.0.0", app.replace(vendor.host, host)) };
}

test("images that were carried in files are valid and signed, also after garbage collection", async () => {
  const newer = await vendorImage(`${vendor.host}/newer`, [base, await randomLayer()]);
  await run("cosign", "generate-key-pair");
  const sign = ["sign", "--key=cosign.key", "--yes", "--use-signing-config=false", "--tlog-upload=false"];
  await run("cosign", ...sign, app);
  await run("cosign", ...sign, "--new-bundle-format=false", newer);
  const [one, two, repository] = [
    join(scratchFolder(), "1.tar"),
    join(scratchFolder(), "2.tar"),
    `${site.host}/carried`,
  ];
  expect(await push(release, one, "--with-images")).toMatchObject({
    stdout: `${one}\n`,
    stderr: expect.stringMatching(/^Copied 1 image for every architecture: 1\.0 MiB transferred\n/),
  });
  expect((await push(releaseWith("1.1.0", app, newer), two, "--since", one)).stderr).toContain("1.0 MiB left out");
  await cosignKey().sign(two);
  expect(await run("tar", "-tf", two)).toContain("index.json");
  await expect(push(two, repository)).rejects.toThrow(/First push 1\.0\.0 there/);
  await pushRelease(one, repository);
  await pushRelease(two, repository);

  await run("docker-registry", "garbage-collect", "--delete-untagged", join(site.folder, "registry.yaml"));
  for (const copy of [copyIn(repository), copyIn(repository, newer)]) {
    expect(await validate(copy)).toMatch(/^PASS/);
    expect(await run("cosign", "verify", "--key=cosign.pub", "--insecure-ignore-tlog", copy)).toContain(
      copy.split("@")[1],
    );
  }
});

test("what cosign attached under either name of an image arrives", async () => {
  const layers = [await randomLayer()];
  const [one, two] = [await vendorImage(`${vendor.host}/one`, layers), await vendorImage(`${vendor.host}/two`, layers)];
  const [folder, repository] = [scratchFolder(), `${site.host}/attached`];
  const [file, facts] = [join(folder, "r.tar"), join(folder, "facts.json")];
  writeFileSync(facts, '{"built":"here"}');
  await run("cosign", "generate-key-pair", "--output-key-prefix=names");
  const sign = [
    "--key=names.key",
    "--yes",
    "--use-signing-config=false",
    "--tlog-upload=false",
    "--new-bundle-format=false",
  ];
  await Promise.all([
    run("cosign", "sign", ...sign, one),
    run("cosign", "sign", ...sign, two),
    run("cosign", "attest", ...sign, `--predicate=${facts}`, one),
    run("cosign", "attach", "sbom", `--sbom=${facts}`, one),
  ]);
  const pushed = await pushRelease(releaseWith("1.0.0", one, two), file, { withImages: true });
  await pushRelease(file, repository);
  const copy = copyIn(repository, one);
  const verify = ["--key=names.pub", "--insecure-ignore-tlog", "--new-bundle-format=false", copy];
  const [signatures, attestation, sbom] = await Promise.all([
    run("cosign", "verify", ...verify),
    run("cosign", "verify-attestation", ...verify),
    run("cosign", "download", "sbom", copy),
  ]);
  expect([pushed.images?.count, JSON.parse(signatures).length, sbom]).toEqual([1, 2, '{"built":"here"}']);
  expect(atob(JSON.parse(attestation).payload)).toContain("here");
});

test("a damaged file is named as the cause, and no release arrives", async () => {
  const [file, repository] = [join(scratchFolder(), "r.tar"), `${site.host}/damaged`];
  await pushRelease(release, file, { withImages: true });
  writeFileSync(file, readFileSync(file).fill(0, 2 ** 19, 2 ** 19 + 64));
  for (const target of [repository, `${file}.tar`])
    await expect(pushRelease(file, target)).rejects.toThrow(`cannot read ${file}: the content of ${base.digest} was`);
  expect(await repositoryAt(repository).manifest("1.0.0")).toBeUndefined();
});

test("one architecture goes through a file and on to a second site, and the other can follow", async () => {
  const [file, repository, second] = [join(scratchFolder(), "r.tar"), `${site.host}/sparse`, `${vendor.host}/second`];
  await push(release, file, "--with-images", "--arch", "linux/arm64");
  await pushRelease((await pushRelease(file, repository)).image, second);
  expect(await validate(copyIn(second), "--platform=linux/arm64")).toMatch(/^PASS/);
  await expect(validate(copyIn(repository), "--platform=linux/amd64")).rejects.toThrow(/BLOB_UNKNOWN/);
  await pushRelease(release, repository, { withImages: true, architectures: ["amd64"] });
  expect(await validate(copyIn(repository))).toMatch(/^PASS/);
});

test("within a registry, layers are mounted", async () => {
  const { state, host, release: watched } = await watchedVendor();
  await pushRelease(watched, `${host}/mounted`, { withImages: true });
  expect([state.layers, await validate(copyIn(`${vendor.host}/mounted`))]).toEqual([
    [],
    expect.stringMatching(/^PASS/),
  ]);
});

test.each(["registry", "file"])(
  "a copy to a %s that is killed fetches only the unfinished layer again",
  async (kind) => {
    const { state, release: watched } = await watchedVendor();
    const [folder, repository] = [scratchFolder(), `${site.host}/killed-${kind}`];
    const target = kind === "file" ? join(folder, "r.tar") : repository;
    state.stalls = true;
    const child = spawn(process.execPath, [keelsonPath, "release", "push", watched, target, "--with-images"]);
    async function isStored({ digest }: { digest: string }) {
      if (kind === "registry") return repositoryAt(repository).hasBlob(digest);
      return readdirSync(folder).some((name) => readFileSync(join(folder, name)).includes(digest.replace(":", "/")));
    }
    await expect.poll(() => Promise.all([amd, arm].map(isStored)), { timeout: 30_000 }).toEqual([true, true]);
    child.kill("SIGKILL");
    await once(child, "exit");
    expect(readdirSync(folder)).not.toContain("r.tar");

    Object.assign(state, { stalls: false, layers: [] });
    await pushRelease(watched, target, { withImages: true });
    if (kind === "file") await pushRelease(target, repository);
    expect([state.layers, await validate(copyIn(repository))]).toEqual([["base"], expect.stringMatching(/^PASS/)]);
    expect(readdirSync(folder)).toEqual(kind === "file" ? ["r.tar"] : []);
  },
);
