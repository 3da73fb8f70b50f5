import { expect, test } from "vitest";
import { NoSuchImageError } from "../../../../src/release/registry/locate.ts";
import { buildFromPlatform } from "../../../support/platform-file.ts";
import { configMap, deployment } from "../../../support/releases.ts";

const digest = `sha256:${"1".repeat(64)}`;
const components = [{ name: "web", runLevel: 10, namespace: "shop", manifests: "web.yaml" }];
const web = (...args) => deployment("", "web", { image: "shop/web:1", args });
const containerOf = (built) => built.body("Deployment.apps shop/web").spec.template.spec.containers[0];

async function build(objects, images?, options = {}) {
  const asked: string[] = [];
  async function resolveDigest(image) {
    asked.push(image);
    if (image.includes("gone")) throw new NoSuchImageError("not found");
    if (image.includes("down")) throw new Error("answered 503");
    return digest;
  }
  const built = await buildFromPlatform({ images, components }, { "web.yaml": objects }, { resolveDigest, ...options });
  return { ...built, asked, images: built.release().images };
}

test("an image outside a container keeps its tag, and is listed and noted", async () => {
  const built = await build([web("run --image shop/a:1 --init-image=shop/b:2 shop/b:2/data")]);
  const [a, b] = [`docker.io/shop/a:1@${digest}`, `docker.io/shop/b:2@${digest}`];
  expect(containerOf(built)).toMatchObject({
    image: `docker.io/shop/web@${digest}`,
    args: [`run --image ${a} --init-image=${b} shop/b:2/data`],
  });
  expect(Object.values(built.images)).toEqual(["a", "b", "web"].map((name) => `docker.io/shop/${name}@${digest}`));
  const note = built.body("Deployment.apps shop/web").metadata.annotations["keelson.dev/pinned-images"];
  expect(JSON.parse(note)).toMatchObject({ "shop/a:1": a, "shop/b:2": b });
  expect(built.warnings).toEqual([]);
});

test("a program that is told its own image finds the same text in its container", async () => {
  const image = `docker.io/shop/web:1@${digest}`;
  expect(containerOf(await build([web("--image", "shop/web:1")]))).toMatchObject({ image, args: ["--image", image] });
});

test("without pinning, what is found is listed as it is written", async () => {
  const built = await build([web("--image=shop/a:1")], { include: ["shop/b:2"] }, { resolveDigest: undefined });
  expect(built.images).toEqual({ a: "shop/a:1", b: "shop/b:2", web: "shop/web:1" });
  expect(containerOf(built).args).toEqual(["--image=shop/a:1"]);
});

test("--image replaces what is found, but a container's name does not reach another repository", async () => {
  const objects = [web("--a-image=shop/a:1", "--b-image=shop/web:1", "--c-image=other/web:1")];
  const built = await build(objects, undefined, { images: { a: "new/a:2", web: "new/web:2" } });
  expect(containerOf(built).args).toEqual([
    `--a-image=docker.io/new/a:2@${digest}`,
    `--b-image=docker.io/new/web:2@${digest}`,
    `--c-image=docker.io/other/web:1@${digest}`,
  ]);
});

test("a likely image is reported and no registry is asked, until the platform file settles it", async () => {
  const objects = [web("--helper=b.example/helper:1.0")];
  expect(await build(objects)).toMatchObject({
    asked: ["shop/web:1"],
    warnings: [
      "web.yaml:1: component web: Deployment.apps shop/web: spec.template.spec.containers[0].args[0]: b.example/helper:1.0 looks like an image, and was not pinned. To pin it, add it to images.include. If it is not an image, add it to images.ignore",
    ],
  });
  expect(await build(objects, { ignore: ["b.example/helper"] })).toMatchObject({ asked: ["shop/web:1"], warnings: [] });
  const included = await build(objects, { include: ["b.example/helper:1.0"] });
  expect([containerOf(included).args, included.warnings]).toEqual([[`--helper=b.example/helper:1.0@${digest}`], []]);
});

test("a find that its registry lacks is reported, and an outage fails the build", async () => {
  const built = await build([web("--image=shop/gone:1")]);
  expect(built.warnings).toEqual([expect.stringContaining("args[0]: shop/gone:1 was not pinned: not found")]);
  expect([containerOf(built).args, Object.keys(built.images)]).toEqual([["--image=shop/gone:1"], ["web"]]);
  await expect(build([web("--image=shop/down:1")])).rejects.toThrow(/args\[0\]: answered 503.*images.ignore/);
  expect(await build([web("--image=shop/down:1")], { ignore: ["shop/down:1"] })).toMatchObject({ warnings: [] });
});

test("a container's image is pinned even if it is ignored, and must exist", async () => {
  expect((await build([web()], { ignore: ["shop/web"] })).asked).toEqual(["shop/web:1"]);
  await expect(build([deployment("", "web", { image: "shop/gone:1" })])).rejects.toThrow("not found");
});

test("an included image that no manifest has is listed, with a warning, and must exist", async () => {
  const built = await build([configMap("", "a", {})], { include: ["shop/builtin:0.0.1-snapshot"] });
  expect(built).toMatchObject({
    asked: ["shop/builtin:1.0.0"],
    images: { builtin: `docker.io/shop/builtin@${digest}` },
    warnings: [expect.stringMatching(/^keelson.yaml:\d+: no manifest has .* cannot point a cluster at the copy/)],
  });
  await expect(build([web()], { include: ["shop/gone:1"] })).rejects.toThrow(/keelson.yaml:\d+: not found/);
});

test("a Secret's value is not shown, sent or pinned, unless the platform file names it", async () => {
  const values = { stringData: { image: "shop/hidden:1" }, data: { config: btoa("image: shop/hidden:1") } };
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, ...values };
  const built = await build([secret]);
  expect(built).toMatchObject({ asked: [], warnings: { length: 2 } });
  expect(JSON.stringify([built.warnings, built.images])).not.toContain("hidden");
  const included = await build([secret], { include: ["shop/hidden:1"] });
  expect(included.body("Secret shop/a")).toMatchObject({
    ...values,
    stringData: { image: `docker.io/shop/hidden:1@${digest}` },
  });
  expect(included.warnings).toEqual([expect.stringMatching(/data.config: .* in base64/)]);
});

test.each([
  ["include:\n    - a/b:1\n    - a/b", "keelson.yaml:6: images.include[1]: needs a tag or a digest"],
  ["include: [https://a.example/b:1]", "keelson.yaml:4: images.include[0]: an image reference has no scheme"],
  ["include: a/b:1", "keelson.yaml:4: images.include: must be a list"],
  ["ignore: [a/*]", "keelson.yaml:4: images.ignore[0]: must be one word"],
  ["include: [a/b:1]\n  ignore: [a/b:1]", "keelson.yaml:5: images.ignore[0]: is in images.include too"],
])("a mistake in images gives its line: %j", async (text, message) => {
  await expect(buildFromPlatform(`images:\n  ${text}\ncomponents: ${JSON.stringify(components)}`)).rejects.toThrow(
    message,
  );
});
