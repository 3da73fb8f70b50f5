import { expect, test } from "vitest";
import { selectRelease } from "../../../src/desired/selection.ts";
import { imagesToCheck, judgeImages } from "../../../src/updates/missing-images.ts";
import { annotated, configMap, deployment, job } from "../../support/releases.ts";
import { clusterWith, releaseOf } from "../operator/fixtures.ts";

const image = (name: string) => `registry.example/${name}:1`;
const objects = [
  deployment("shop", "web", { env: [{ name: "RELATED_IMAGE_A", value: image("operand") }] }),
  job("shop", "migrate"),
  deployment("shop", "preloaded", { imagePullPolicy: "Never" }),
  deployment("shop", "unmanaged"),
  annotated(deployment("shop", "console"), { "capability.openshift.io/name": "Console" }),
  annotated(deployment("shop", "retired"), { "release.openshift.io/delete": "true" }),
];
const listed = ["web", "operand", "listed", "preloaded", "unmanaged", "console", "retired"];
const spec = {
  overrides: [{ group: "apps", kind: "Deployment", namespace: "shop", name: "unmanaged", unmanaged: true }],
  capabilities: { baselineCapabilitySet: "None" },
};

function imagesFor(history: string[], version: string) {
  const cluster = clusterWith(history, { spec });
  const release = {
    ...releaseOf(version, objects),
    images: Object.fromEntries(listed.map((one) => [one, image(one)])),
  };
  return imagesToCheck(cluster, selectRelease(cluster, release, undefined));
}

test("only the images that the cluster will pull are looked for", () => {
  expect(imagesFor(["1.0.0"], "1.1.0")).toEqual(["listed", "migrate", "operand", "web"].map(image));
});

test("an image outside a container is looked for once, and only if the cluster gets its object", () => {
  const pin = (name, tag = "") => `registry.example/${name}${tag}@sha256:${"0".repeat(64)}`;
  const settings = (name) => configMap("shop", name, { config: `images:\n${pin(name, ":1")}\n` });
  const manifests = [
    deployment("shop", "web", { image: pin("web", ":1"), args: [`--image=${pin("web", ":1")}`] }),
    settings("agent"),
    annotated(settings("console"), { "capability.openshift.io/name": "Console" }),
  ];
  const images = Object.fromEntries(["web", "agent", "console"].map((name) => [name, pin(name)]));
  const cluster = clusterWith(["1.0.0"], { spec });
  const selected = selectRelease(cluster, { ...releaseOf("1.1.0", manifests), images }, undefined);
  expect(imagesToCheck(cluster, selected)).toEqual([pin("agent"), pin("web")]);
});

test("a rollback looks for none", () => {
  expect(imagesFor(["~1.1.0", "1.0.0"], "1.0.0")).toEqual([]);
});

test("an absent image that is in use already only warns, and what was not checked is grouped by its cause", () => {
  const unchecked = Array.from({ length: 190 }, (_, index) => ({ image: `q.test/${index}`, cause: "elsewhere" }));
  expect(judgeImages({ absent: ["new", "old"], unchecked }, ["old"])).toEqual({
    missing: ["new"],
    warnings: ["The registry lacks 1 image (old), which the running release uses too"],
    unchecked: ["190 images (q.test/0 and 189 more): elsewhere"],
  });
});
