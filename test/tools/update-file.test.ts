import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseClusterVersion } from "../../src/api/cluster-version.ts";
import { kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { defaultNamespace } from "../../src/api/operator-refs.ts";
import { UploadCleanup } from "../../src/operator/releases/upload-cleanup.ts";
import { openReleaseFile } from "../../src/release/file.ts";
import { writeCopiedImages } from "../../src/release/images/copied.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { signatureConfigMaps, signatureEntries } from "../../src/release/signatures/config-maps.ts";
import { packUpload } from "../../src/release/store/upload-archive.ts";
import { listUploads, uploadImage, writeUpload } from "../../src/release/store/uploads.ts";
import { repositoryAt } from "../support/layers.ts";
import { usePlatform } from "../support/operator.ts";
import { serveRegistry } from "../support/registry.ts";
import { configMap, namespace, scratchFolder, writeFiles, writeRelease } from "../support/releases.ts";
import { cosignKey, openPgpKey } from "../support/signing.ts";
import { declaring } from "../support/values.ts";

const [platform, key, pgp] = [usePlatform(), cosignKey(), await openPgpKey()];
const pgpFile = join(writeFiles(scratchFolder(), [["key.asc", pgp.publicKey]]), "key.asc");
const args = [key.publicKeyFile, pgpFile].map((path) => `--trusted-key=${path}`);
const about = configMap("shop", "about");

const folder = (version: string, data = {}, files = {}, images = {}) =>
  writeRelease({
    version,
    images,
    files: {
      "manifests/0000_50_shop_00.yaml": [namespace("shop"), { ...about, data: { version, ...data } }],
      ...files,
    },
  });

async function fileOf(dir: string, signer?: typeof key) {
  const path = join(scratchFolder(), "release.tar");
  await pushRelease(dir, path);
  await signer?.sign(path);
  const file = await openReleaseFile(path);
  return { ...file, image: uploadImage(file.digest) };
}

const uploads = async (digest?: string) => (await listUploads(platform.cluster.admin, defaultNamespace, digest)).length;
const refusal = async () => (await platform.condition("ReleaseAccepted")).message;
const head = async () => (await platform.clusterVersion()).status.history[0];

test("a signed file is previewed, applied with its values, and rolled back to with no upload left", async () => {
  await platform.install(folder("1.0.0"), { args });
  const data = { image: "{{.ReleaseImage}}", size: "${keelson.size}" };
  const large = ["a", "b"].map((name) => configMap("shop", name, { text: randomBytes(480_000).toString("base64") }));
  const more = { ...declaring({ size: { type: "string" } }), "0000_60_large_00.yaml": large };
  const [first, second] = [await fileOf(folder("1.0.1", data, more), key), await fileOf(folder("1.0.2"), key)];
  await expect.poll(async () => (await platform.state()).stored).toHaveLength(1);

  const report = JSON.parse(await platform.succeed("diff", first.path, "--set=size=big", "-o", "json"));
  expect(report).toMatchObject({ to: { image: first.image }, signature: { state: "Verified" }, blockers: [] });
  expect(JSON.stringify(report.changes)).toContain(first.image);
  await platform.succeed("update", first.path, "--set=size=big", "--wait");
  expect(await head()).toMatchObject({ image: first.image, verified: true, state: "Completed" });
  expect((await platform.get(about)).data).toEqual({ version: "1.0.1", image: first.image, size: "big" });
  await platform.succeed("update", "--to-image", second.path, "--wait");
  await expect.poll(uploads).toBe(0);

  await platform.restartFrom(undefined, { image: "", args: ["--resume", ...args] });
  await platform.succeed("rollback", "--wait");
  expect((await platform.get(about)).data).toMatchObject({ version: "1.0.1", image: first.image });
});

test("the operator refuses what it cannot verify, and keeps an upload for as long as its request may go ahead", async () => {
  const { admin } = platform.cluster;
  await platform.install(folder("2.0.0"), { args });
  const [good, foreign] = [await fileOf(folder("2.0.1"), key), await fileOf(folder("2.0.2"), cosignKey())];
  const unsigned = await fileOf(folder("2.0.3"));

  const [diff, update] = await Promise.all([
    platform.run("diff", foreign.path),
    platform.run("update", foreign.path, "--wait"),
  ]);
  expect(diff).toMatchObject({ code: 1, stdout: expect.stringContaining(`${foreign.path} is not signed by`) });
  expect(update).toMatchObject({ code: 1, stderr: expect.stringContaining("it was made by another key") });
  expect(await uploads(foreign.digest)).toBe(1);

  // A request with no upload, and then with another release's layer under the good signature.
  await platform.setSpec({ desiredUpdate: { image: good.image, version: "" } });
  await expect.poll(refusal).toContain("cannot read the uploaded file: some of its Secrets are missing");
  await expect.poll(uploads).toBe(0);
  const blobs = new Map(good.blobs).set([...good.blobs.keys()].at(-1)!, [...foreign.blobs.values()].at(-1)!);
  await writeUpload(admin, defaultNamespace, { digest: good.digest, bytes: await packUpload({ ...good, blobs }) });
  await expect.poll(refusal).toMatch(/cannot read the uploaded file: layer .* (altered|longer|truncated)/);

  const [draft, refused] = await Promise.all([
    platform.run("diff", unsigned.path),
    platform.run("update", unsigned.path, "--wait"),
  ]);
  expect(draft).toMatchObject({ code: 0, stdout: expect.stringContaining("until it is signed") });
  expect(refused).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("holds no signature"),
    stderr: expect.stringContaining("no signature was found"),
  });
  const metadata = { namespace: defaultNamespace, name: "mine", labels: { [signatureConfigMaps.label]: "" } };
  const binaryData = signatureEntries(unsigned.digest, [await pgp.sign(unsigned.digest)]);
  await admin.create({ ...kinds.configMap, metadata, binaryData });
  await platform.expectCompleted("2.0.3");
  expect(await head()).toMatchObject({ verified: true });

  const dir = folder("2.0.4");
  expect((await platform.run("update", dir)).stderr).toContain("is a folder, and so has no signature");
  await platform.succeed("update", dir, "--force", "--wait");
  expect(await head()).toMatchObject({ verified: false, acceptedRisks: expect.stringContaining("is not signed") });
  // What is left is pending, as if its command had been interrupted.
  await expect.poll(uploads).toBe(1);
  const options = { client: admin, log: platform.cluster.log, namespace: defaultNamespace, abandonedAfterMs: 1 };
  const [live, { stored }] = [parseClusterVersion(await platform.clusterVersion()), await platform.state()];
  const cleanup = new UploadCleanup({ ...options, onChange: () => cleanup.retain(live, stored) });
  onTestFinished(() => cleanup.stop());
  cleanup.retain(live, stored);
  await expect.poll(uploads).toBe(0);
});

test("a cluster that runs a site's copies takes a file only once its images are there", async () => {
  const site = `${(await serveRegistry()).host}/site`;
  const repository = repositoryAt(site);
  const digest = `sha256:${"1".repeat(64)}`;
  const web = `127.0.0.1:1/vendor/web@${digest}`;
  const copied = await pushRelease(folder("4.0.0", { web }, {}, { web }), site);
  await writeCopiedImages(repository, copied.digest, {});
  await platform.createClusterVersion();
  await key.sign(copied.image);
  platform.start(undefined, { image: copied.image, args });
  await platform.expectCompleted("4.0.0");
  await expect.poll(async () => (await platform.state()).stored).toHaveLength(1);

  const file = await fileOf(folder("4.0.1", { web }, {}, { web }), key);
  const command = `keelson release push ${file.path} '${site}' --with-images`;
  const [diff, update] = await Promise.all([
    platform.run("diff", file.path, "-o", "json"),
    platform.run("update", file.path, "--force", "--wait"),
  ]);
  expect(JSON.parse(diff.stdout)).toMatchObject({
    blockers: [{ reason: "File", message: expect.stringContaining(command) }],
    changes: [{ fields: [{ path: "data.version" }] }],
    unchecked: [expect.stringMatching(`${site}@${digest}.* answered 404`)],
  });
  expect(update).toEqual({
    code: 1,
    stdout: expect.stringContaining(command),
    stderr: expect.stringContaining("lacks the images of this release"),
  });

  await writeCopiedImages(repository, file.digest, {});
  await platform.succeed("update", file.path, "--wait");
  expect((await platform.get(about)).data).toEqual({ version: "4.0.1", web: `${site}@${digest}` });
});

test("an operator that takes no files gets no request, and uninstall removes an upload that nothing needs", async () => {
  const { admin } = platform.cluster;
  await (await platform.install(folder("3.0.0"), { args })).stop();
  await admin.patch(releaseStateRef, { status: { operator: { uploadFormat: null } } }, { subresource: "status" });
  const file = await fileOf(folder("3.0.1"), key);
  expect(await platform.run("update", file.path, "--wait")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("too old to take a file"),
  });
  expect(await uploads(file.digest)).toBe(0);
  expect((await platform.clusterVersion()).metadata.generation).toBe(1);

  await writeUpload(admin, defaultNamespace, { digest: file.digest, bytes: await packUpload(file) });
  await platform.succeed("uninstall");
  expect(await uploads()).toBe(0);
});
