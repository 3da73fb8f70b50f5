import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { toYaml } from "../../../../src/yaml/parse.ts";
import { buildRelease } from "../../../../src/release/build/build.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { bodyOf } from "../../../../src/release/format/release.ts";
import { configMap, deployment, job, namespace, scratchFolder, writeFiles } from "../../../support/releases.ts";

const digestOf = (image) => `sha256:${createHash("sha256").update(image).digest("hex")}`;
const resolveDigest = async (image) => digestOf(image);
const folderOf = (files: Record<string, any>) =>
  writeFiles(
    scratchFolder(),
    Object.entries(files).map(([name, content]) => [
      name,
      Array.isArray(content) ? content.map(toYaml).join("---\n") : content,
    ]),
  );

async function build(input, options = {}) {
  const { files, warnings } = await buildRelease({
    version: "1.2.0",
    sources: [folderOf(input)],
    resolveDigest,
    ...options,
  });
  const release = parseRelease(files, { image: "" });
  return { files, warnings, release, bodies: release.manifests.map(bodyOf) as any[] };
}

test("the images in containers are pinned by digest", async () => {
  const fixed = `registry.example/fixed@${digestOf("fixed")}`;
  const env = [
    { name: "RELATED_IMAGE_DB", value: "registry.example/other/nginx:2" },
    { name: "SERVER", value: "nginx" },
  ];
  const { release, bodies } = await build({
    "10-a/a.yaml": [deployment("shop", "nginx", { image: "nginx", env }), job("shop", "b", { image: fixed })],
  });
  expect(release.images).toEqual({
    fixed,
    nginx: `docker.io/library/nginx@${digestOf("nginx")}`,
    "nginx-2": `registry.example/other/nginx@${digestOf("registry.example/other/nginx:2")}`,
  });
  expect(bodies[0].metadata.name).toBe("nginx");
  expect(bodies[0].spec.template.spec.containers).toMatchObject([
    { image: release.images.nginx, env: [{ value: release.images["nginx-2"] }, { value: "nginx" }] },
  ]);
});

test("an image that a component declares is replaced wherever it appears", async () => {
  const tags = [{ name: "agent", from: { kind: "DockerImage", name: "placeholder.example/a:v1" } }];
  const input = {
    "10-a/image-references": toYaml({ kind: "ImageStream", spec: { tags } }),
    "10-a/a.yaml": [configMap("shop", "a", { args: "--image=placeholder.example/a:v1 placeholder.example/a:v10" })],
  };
  const { release, bodies } = await build(input, { images: { agent: "registry.example/agent:7" } });
  expect(release.images).toEqual({ agent: `registry.example/agent@${digestOf("registry.example/agent:7")}` });
  expect(bodies[0].data.args).toBe(`--image=${release.images.agent} placeholder.example/a:v10`);
});

test("a replacement for an image that is not used is refused", async () => {
  const input = { "10-a/a.yaml": [namespace("a")] };
  await expect(build(input, { images: { agnet: "registry.example/agent:7" } })).rejects.toThrow(
    "no manifest uses an image named agnet",
  );
});

test("an included image after docker:// is pinned without its tag", async () => {
  const image = "registry.example/disk:40";
  const input = { "10-a/a.yaml": [configMap("shop", "a", { url: `docker://${image}`, image })] };
  const { bodies } = await build(input, { includedImages: [{ image, file: "keelson.yaml" }] });
  expect(bodies[0].data).toEqual({
    url: `docker://registry.example/disk@${digestOf(image)}`,
    image: `${image}@${digestOf(image)}`,
  });
});

test.each([
  ["a chart's checksum", true, "config", { "checksum/config": digestOf("config").slice(7) }, "config"],
  ["a name from kustomize", true, "config-5t7m2bk9cd", {}, "config-5t7m2bk9cd"],
  ["a checksum of another ConfigMap", false, "config", { "checksum/config": digestOf("other").slice(7) }, "other"],
  ["no checksum", false, "config", { note: "abcdef012" }, "config"],
])("with %s, a new digest in a ConfigMap restarts pods: %s", async (_title, restarts, name, annotations, used) => {
  const web: any = deployment("shop", "web", { envFrom: [{ configMapRef: { name: used } }] });
  web.spec.template.metadata.annotations = annotations;
  const input = { "10-a/a.yaml": [web, configMap("shop", name, { AGENT_IMAGE: "shop/agent:2" })] };
  async function templateAt(day) {
    const moving = async (image) => digestOf(image === "shop/agent:2" ? day : image);
    const { bodies } = await build(input, { resolveDigest: moving });
    return JSON.stringify(bodies.find(({ kind }) => kind === "Deployment").spec.template);
  }
  const [first, again, moved] = await Promise.all(["Monday", "Monday", "Friday"].map(templateAt));
  expect([again === first, moved !== first]).toEqual([true, restarts]);
});
