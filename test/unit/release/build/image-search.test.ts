import { expect, test } from "vitest";
import { containerImagesOf, searchObject } from "../../../../src/release/build/image-search.ts";
import { annotated, configMap, deployment } from "../../../support/releases.ts";

const context = {
  images: new Set(["quay.example/shop/web:1"]),
  registries: new Set(["quay.example", "docker.io"]),
  included: new Set<string>(),
};
const found = (body) => searchObject(body, context).map(({ verdict, image }) => `${verdict} ${image}`);
const args = (...list) => deployment("shop", "web", { args: list });
const env = (name, value) => deployment("shop", "web", { env: [{ name, value }] });
const file = (text, name = "config") => configMap("shop", "web", { [name]: text });
const custom = (spec, kind = "Shop") => ({ apiVersion: "shop.example/v1", kind, metadata: { name: "one" }, spec });
const schema = (image) => ({
  ...custom({ properties: { image } }, "CustomResourceDefinition"),
  apiVersion: "apiextensions.k8s.io/v1",
});
const agent = "shop/agent:v2";

test.each([
  ["a flag", args(`--agent-image=${agent}`)],
  ["the argument after a flag", args("--agent-image", agent)],
  ["a flag's table", args(`--images=none=,agent=${agent}`)],
  ["a script", args(`exec run \\\n  --image "${agent}" -v`)],
  ["a variable", env("BLOCK_AGENT_IMAGE_NAME", agent)],
  ["a variable's table", env("AGENT_IMAGES", `2.0=${agent}\n`)],
  ["a custom resource", custom({ sidecar: { proxyImage: agent }, version: "2" })],
  ["a resource that also has a version", custom({ image: agent, version: "2" })],
  ["a resource that also has a Git repository", custom({ image: agent, repository: "https://git.example/a" })],
  ["a ConfigMap's value", file(agent, "agent-image")],
  ["YAML", file(`pod:\r\n  - image: ${agent} # ours\r\n`)],
  ["JSON", file(JSON.stringify({ a: 1, agentImage: agent }))],
  ["TOML", file(`[agent]\nsandbox_image = "${agent}"\n`)],
])("an image is sure in %s", (_title, body) => {
  expect(found(body)).toEqual([`Sure ${agent}`]);
});

test.each([
  ["Sure postgres:16", custom({ imageName: "postgres:16" })],
  ["Sure quay.example/shop/web:1", custom({ worker: "quay.example/shop/web:1" })],
  ["Sure quay.example/a/reloader:v1", args("--reloader=quay.example/a/reloader:v1")],
  ["Likely other.example/a/reloader:v1", args("--reloader=other.example/a/reloader:v1")],
  ["Likely quay.example/charts/web:1.0.0", custom({ chart: "quay.example/charts/web:1.0.0" })],
  ["Likely resizer:8080", args("--resize-image=resizer:8080")],
  [`Likely ${agent}`, custom({ allowedImages: [agent] })],
  [`Likely ${agent}`, custom({ match: { image: agent } })],
  [`Likely ${agent}`, custom({ image: agent }, "ClusterPolicy")],
  [`Likely ${agent}`, annotated(file(""), { "mesh.example/proxyImage": agent })],
  [`Likely ${agent}`, { ...file(agent, "image"), immutable: true }],
  [`Likely ${agent}`, schema({ default: agent })],
  [`Likely ${agent}`, custom({ source: { url: `docker://${agent}` } })],
  [`Likely ${agent}`, args(`skopeo copy dir:/image docker://${agent}`)],
  [`Likely ${agent}`, env("PLUGIN_IMAGE", `oci://${agent}`)],
  [`Sure b.example/${agent}`, configMap("shop", "csi-image-set", { attacher: `b.example/${agent}` })],
  [`Likely b.example/${agent}`, configMap("shop", "allowed-images", { attacher: `b.example/${agent}` })],
  [`Likely b.example/${agent}`, configMap("shop", "csi-image-set", { skip: `b.example/${agent}` })],
  ["Likely alpine:3.8", custom({ uses: "docker://alpine:3.8" })],
  ["Untagged busybox", file("image: busybox\n")],
  ["Untagged b.example:5000/agent", env("AGENT_IMAGES", "b.example:5000/agent")],
  [`Split ${agent}`, custom({ image: { repository: "shop/agent", tag: "v2" } })],
  [`Split ${agent}`, custom({ image: "shop/agent", version: "v2" })],
  [`Split ${agent}`, custom({ repository: "shop", image: "agent", version: "v2" })],
  [`Split quay.example/${agent}`, custom({ registry: "quay.example", image: agent })],
  ["Parameter ${keelson.registry}/agent:2", env("AGENT_IMAGE", "${keelson.registry}/agent:2")],
])("%s (%#)", (expected, body) => {
  expect(found(body)).toEqual([expected]);
});

test.each([
  ["hosts", args("--server=db:5432", "--image-registry=registry.example:5000", "--backend=shop/web:8080")],
  ["addresses", args("check", "localhost:9898/healthz", "--backend=web.example:8080/api")],
  ["URLs", env("LOGO_IMAGE", "https://quay.example/shop/web:1")],
  ["a container's ID", args("--runtime=docker://20.10.7", `--id=docker://${"ab".repeat(32)}`)],
  ["verbs and owners", args("--allow=apps.example/scale:update", "--user=1000:1000", "chown web:web /data")],
  ["Go's paths", file("go install go.example/a/b@v1.2.3\npanic at go.example/a/main.go:12")],
  ["label keys", args("--selector=app.kubernetes.io/name", "--taint=node.example/gpu:NoSchedule")],
  ["pictures and switches", custom({ image: "img/logo.png", pullImage: "true" })],
  ["a schema's prose", schema({ description: `Such as --image=${agent}`, example: agent })],
  ["patterns", custom({ image: "shop/agent:v2*", images: ["*/shop/agent:v2", "!shop/agent:v2"] })],
  ["templates", file("image: {{ .Registry }}/shop/agent:v2\nimage: shop/agent:v2-${ARCH}\nimage: shop/a:v{{ .V }}")],
  ["comments", file(`# image: ${agent}\n`)],
  ["PromQL", file(`up{job="a",\n  image="${agent}"} + job:requests:rate5m/node:cpu:1m`)],
  ["a dashboard", file(JSON.stringify({ panels: [{ expr: `up{image="${agent}"}`, span: "now-1h/h" }] }))],
])("nothing is found in %s", (_title, body) => {
  expect(found(body)).toEqual([]);
});

test("a policy's pattern is not a container's image, and what it injects is", () => {
  const containers = ["!*:latest", "{{ element.image }}", "a.example/* | b.example/*", agent].map((image) => ({
    image,
  }));
  expect(containerImagesOf(custom({ containers }, "ClusterPolicy")).map(({ text }) => text)).toEqual([agent]);
});
