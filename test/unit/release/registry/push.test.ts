import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readLayout, writeLayout } from "../../../../src/release/archive/layout.ts";
import { readCopiedImages } from "../../../../src/release/images/copied.ts";
import { openRelease } from "../../../../src/release/open.ts";
import { createManifest } from "../../../../src/release/registry/oci.ts";
import { pushRelease } from "../../../../src/release/registry/push.ts";
import { repositoryAt } from "../../../support/layers.ts";
import { serveRegistry } from "../../../support/registry.ts";
import { scratchFolder } from "../../../support/releases.ts";
import { cosignKey } from "../../../support/signing.ts";
import { type Layer, randomLayer, releaseWith, vendorImage } from "../../../support/vendor.ts";

const [base, amd, arm, next] = [
  await randomLayer(300_000),
  await randomLayer(),
  await randomLayer(),
  await randomLayer(),
];
const withImages = { withImages: true };
const newFile = () => join(scratchFolder(), "release.tar");
const digestOf = (image: string) => image.split("@")[1]!;
const held = (store: Map<string, unknown>) =>
  Object.entries({ base, amd, arm, next }).flatMap(([name, { digest }]) => (store.has(digest) ? [name] : []));
const inFile = async (file: string) => held((await readLayout(file)).source.blobs);
const writes = (requests: string[]) => requests.filter((line) => line.startsWith("PUT"));
const downloads = (requests: string[], { digest }: Layer) =>
  requests.filter((line) => line.startsWith("GET") && line.endsWith(digest)).length;

async function setUp() {
  const [vendor, site] = [await serveRegistry(), await serveRegistry()];
  const app = await vendorImage(`${vendor.host}/app`, { amd64: [base, amd], arm64: [base, arm] });
  const newer = await vendorImage(`${vendor.host}/app`, { amd64: [base, next], arm64: [base, arm] });
  const [first, second] = [releaseWith("1.0.0", app), releaseWith("1.1.0", app, newer)];
  const warnings: string[] = [];
  const onWarning = (message: string) => void warnings.push(message);
  vendor.requests.length = 0;
  return { vendor, site, target: `${site.host}/release`, app, first, second, warnings, onWarning };
}

test("images go before the record, that before the release, and a shared layer once", async () => {
  const { vendor, site, target, second } = await setUp();
  const { digest } = await pushRelease(second, target, withImages);
  expect([held(site.content), downloads(vendor.requests, base)]).toEqual([["base", "amd", "arm", "next"], 1]);
  const tags = writes(site.requests).flatMap((line) => /manifests\/(.*)/.exec(line)?.[1] ?? []);
  const own = digest.replace(":", "-");
  expect(tags.slice(5)).toEqual([`${own}.images`, `${own}.keep`, "1.1.0"]);
  expect(digest).toBe((await pushRelease(second, newFile())).digest);
});

test("a signed file keeps its images, and they go on from site to site without the vendor", async () => {
  const { vendor, site, target, first } = await setUp();
  const [file, other, bare] = [newFile(), await serveRegistry(), newFile()];
  await pushRelease(first, file, withImages);
  vendor.content.clear();
  await cosignKey().sign(file);
  await pushRelease((await pushRelease(file, target)).image, `${other.host}/release`);
  expect([held(site.content), held(other.content)]).toEqual([0, 1].map(() => ["base", "amd", "arm"]));
  const { digest } = await pushRelease(file, bare, { withImages: false });
  expect([await inFile(bare), await readCopiedImages((await readLayout(bare)).source, digest)]).toEqual([
    [],
    undefined,
  ]);
});

test("a file with more manifests than an index may list opens", async () => {
  const file = newFile();
  const { digest } = await pushRelease(releaseWith("1.0.0"), file);
  const { source, manifest } = await readLayout(file);
  for (let n = 0; n < 300; n++) await source.putManifest(manifest, `sha256-${String(n).padStart(64, "0")}.keep`);
  await writeLayout(file, source);
  expect(await openRelease(file)).toMatchObject({ digest });
});

test("images that are not pinned or not there are listed before anything is copied", async () => {
  const { vendor, site, target, app } = await setUp();
  const tagged = [`${vendor.host}/a:1`, `${vendor.host}/b:2`];
  await expect(pushRelease(releaseWith("1.0.0", app, ...tagged), target, withImages)).rejects.toThrow(
    `Not pinned:\n  ${tagged.join("\n  ")}`,
  );
  const gone = ["0", "1"].map((digit) => `${vendor.host}/a@sha256:${digit.repeat(64)}`);
  await expect(pushRelease(releaseWith("1.0.0", app, ...gone), target, withImages)).rejects.toThrow(
    new RegExp(`cannot read ${gone[0]}.*\n  cannot read ${gone[1]}`),
  );
  expect(site.requests).toEqual([]);
});

test("a later push for another architecture adds to the record", async () => {
  const { site, target, first } = await setUp();
  async function push(architectures?: string[]) {
    const { digest } = await pushRelease(first, target, { ...withImages, architectures });
    return readCopiedImages(repositoryAt(target), digest);
  }
  expect([await push(["arm64"]), held(site.content)]).toEqual([{ architectures: ["arm64"] }, ["base", "arm"]]);
  await expect(pushRelease(`${target}:1.0.0`, newFile(), { architectures: ["amd64"] })).rejects.toThrow(
    /only for arm64/,
  );
  expect(await push(["amd64"])).toEqual({ architectures: ["amd64", "arm64"] });
  expect([await push(), await push(["amd64"])]).toEqual([{}, {}]);
});

test("an image without the chosen architecture is reported, and an architecture without images is refused", async () => {
  const { vendor, app, warnings, onWarning } = await setUp();
  const lacking = [
    await vendorImage(`${vendor.host}/a`, [amd]),
    await vendorImage(`${vendor.host}/b`, { amd64: [next] }),
  ];
  const push = (name: string) =>
    pushRelease(releaseWith("1.0.0", app, ...lacking), newFile(), { ...withImages, architectures: [name], onWarning });
  await push("arm64");
  expect(warnings).toEqual(lacking.map((image) => `${image} is not for arm64, only for amd64`));
  await expect(push("aarch64")).rejects.toThrow("no image of the release is for aarch64. They are for: amd64, arm64");
});

test("a registry that refuses a sparse index gets no layer", async () => {
  const { site, target, first } = await setUp();
  site.intercept = ({ method, url }, response) =>
    method === "PUT" && url!.includes("/manifests/") && response.writeHead(400).end();
  await expect(pushRelease(first, target, { ...withImages, architectures: ["amd64"] })).rejects.toThrow(
    /refuses an index without all of its architectures.*no --arch/,
  );
  expect(held(site.content)).toEqual([]);
});

test("a non-distributable layer stays where it is", async () => {
  const { vendor, site, target, warnings, onWarning } = await setUp();
  const repository = repositoryAt(`${vendor.host}/app`);
  const { config, layers } = (await repository.manifest(
    digestOf(await vendorImage(`${vendor.host}/app`, [amd, arm])),
  ))!;
  const foreign = { mediaType: "application/vnd.docker.image.rootfs.foreign.diff.tar.gzip", urls: [vendor.url] };
  const manifest = createManifest({ config: config!, layers: [layers[0]!, { ...layers[1]!, ...foreign }] });
  await repository.putManifest(manifest);
  await pushRelease(releaseWith("1.0.0", `${vendor.host}/app@${manifest.digest}`), target, {
    ...withImages,
    onWarning,
  });
  expect([held(site.content), warnings]).toEqual([["amd"], [expect.stringContaining("non-distributable")]]);
});

test("a file made with since needs the older release at the site, and can be the next since", async () => {
  const { vendor, site, target, app, first, second } = await setUp();
  const [one, two, three, copy] = [newFile(), newFile(), newFile(), newFile()];
  await pushRelease(first, one, withImages);
  await pushRelease(second, two, { since: [one] });
  await pushRelease(two, copy);
  // The vendor has deleted an image that is still in use.
  vendor.content.clear();
  await pushRelease(releaseWith("1.2.0", app), three, { since: [two] });
  expect([await inFile(two), await inFile(copy), await inFile(three)]).toEqual([["next"], ["next"], []]);

  await expect(pushRelease(three, target)).rejects.toThrow(/First push 1\.1\.0 there/);
  await expect(pushRelease(copy, target)).rejects.toThrow(/First push 1\.0\.0 there/);
  expect(writes(site.requests)).toEqual([]);
  for (const file of [one, copy, three]) await pushRelease(file, target);
  expect(held(site.content)).toEqual(["base", "amd", "arm", "next"]);
});

test("since leaves out only the architectures that the older release was copied for", async () => {
  const { first, second } = await setUp();
  const [one, two] = [newFile(), newFile()];
  await pushRelease(first, one, { ...withImages, architectures: ["amd64"] });
  await pushRelease(second, two, { since: [one] });
  expect(await inFile(two)).toEqual(["arm", "next"]);
});

test("since asks the vendors about a release without copies, and counts nothing for an image that is gone", async () => {
  const { vendor, app, first, warnings, onWarning } = await setUp();
  const [release, file] = [releaseWith("1.1.0", await vendorImage(`${vendor.host}/app`, [base, next])), newFile()];
  await pushRelease(release, file, { since: [first], onWarning });
  expect([await inFile(file), warnings]).toEqual([["next"], []]);
  vendor.content.delete(digestOf(app));
  await pushRelease(release, file, { since: [first], onWarning });
  expect([await inFile(file), warnings]).toEqual([["base", "next"], [expect.stringContaining(app)]]);
});

test.each([
  ["serves", true],
  ["ignores", false],
])("a download that is cut goes on, from a server that %s ranges", async (_, servesRanges) => {
  const { vendor, site, target, first } = await setUp();
  const ranges: unknown[] = [];
  vendor.intercept = ({ url, headers }, response) => {
    if (!url!.endsWith(base.digest)) return false;
    const start = servesRanges ? Number(/\d+/.exec(headers.range ?? "0")![0]) : 0;
    response.writeHead(start > 0 ? 206 : 200, { "content-length": base.bytes.length - start });
    if (ranges.push(headers.range) > 1) return response.end(base.bytes.subarray(start));
    response.write(base.bytes.subarray(0, 200_000));
    // Once the first bytes have reached the target.
    site.intercept = (request) => {
      if (request.url!.endsWith(base.digest)) response.destroy();
    };
    return true;
  };
  await pushRelease(first, target, withImages);
  expect(ranges).toEqual([undefined, expect.stringMatching(/^bytes=[1-9]\d*-$/)]);
  expect(held(site.content)).toContain("base");
});

test("an upload that is cut is tried again", async () => {
  const { site, target, first } = await setUp();
  let cuts = 0;
  site.intercept = ({ method, url, socket }) =>
    method === "PUT" && url!.endsWith(base.digest) && cuts++ === 0 && socket.destroy();
  await pushRelease(first, target, withImages);
  expect([cuts, held(site.content)]).toEqual([2, ["base", "amd", "arm"]]);
});

test("a partial file keeps its finished layers, but not one that is damaged", async () => {
  const { vendor, first } = await setUp();
  const [file, whole] = [newFile(), newFile()];
  await pushRelease(first, whole, withImages);
  const bytes = readFileSync(whole);
  bytes.fill(0, bytes.indexOf(amd.bytes) + 100, bytes.indexOf(amd.bytes) + 200);
  // No process has this ID.
  writeFileSync(`${file}.99999999.partial`, Buffer.concat([bytes, Buffer.from("left over")]));
  vendor.intercept = ({ url }, response) => url!.endsWith(amd.digest) && response.writeHead(404).end();
  vendor.requests.length = 0;
  await expect(pushRelease(first, file, withImages)).rejects.toThrow(/404.*Run the command again/);
  expect(existsSync(file)).toBe(false);
  vendor.intercept = () => false;
  await pushRelease(first, file, withImages);
  expect([base, arm, amd].map((layer) => downloads(vendor.requests, layer))).toEqual([0, 0, 2]);
  expect(readFileSync(file).equals(readFileSync(whole))).toBe(true);
  expect(readdirSync(dirname(file))).toEqual(["release.tar"]);
});

test("a file that is cut inside a large layer is refused", async () => {
  const [{ first }, file] = [await setUp(), newFile()];
  await pushRelease(first, file, withImages);
  writeFileSync(file, readFileSync(file).subarray(0, 200_000));
  await expect(openRelease(file)).rejects.toThrow(/truncated/);
});

test.each([
  [201, 0],
  [202, 1],
  [403, 1],
])(
  "a mount has a token for both repositories, and after a %i the layer is uploaded %i times",
  async (status, uploads) => {
    const { vendor, first } = await setUp();
    vendor.intercept = ({ method, url, headers }, response) => {
      const { pathname, searchParams } = new URL(url!, vendor.url);
      if (pathname === "/token") return response.end(JSON.stringify({ token: searchParams.getAll("scope").join("+") }));
      if (!headers.authorization)
        return response.writeHead(401, { "www-authenticate": `Bearer realm="${vendor.url}/token"` }).end();
      if (method === "HEAD" && pathname.startsWith("/v2/release/blobs/")) return response.writeHead(404).end();
      const mayMount = headers.authorization === "Bearer repository:release:pull,push+repository:app:pull";
      return (
        mayMount && searchParams.get("from") === "app" && response.writeHead(status, { location: `${pathname}1` }).end()
      );
    };
    await pushRelease(first, `${vendor.host}/release`, withImages);
    expect(writes(vendor.requests).filter((line) => line.endsWith(base.digest))).toHaveLength(uploads);
  },
);
