import { expect, test } from "vitest";
import { keepFields } from "../../../../src/desired/kept-fields.ts";
import { toManifest } from "../../../../src/release/format/manifest.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { withImagesFrom } from "../../../../src/release/format/relocate.ts";
import { isOtherVersion, keptFieldsOf } from "../../../../src/rollout/helm/compare.ts";
import { annotated, configMap, deployment, releaseFiles } from "../../../support/releases.ts";

const pinned = `registry.example/web@sha256:${"0".repeat(64)}`;
const pair = (theirs, body) => ({ theirs, ours: toManifest("0000_50_web_all.yaml", { body, line: 1 }) });

function web(image, annotations = {}, chart = "web-1.0.0") {
  const object: any = deployment("shop", "web", { image });
  object.metadata.labels = { "helm.sh/chart": chart };
  object.spec.template.metadata.annotations = annotations;
  return object;
}
const built = (annotations = {}) =>
  annotated(web(pinned, annotations), { "keelson.dev/pinned-images": JSON.stringify({ "web:1": pinned }) });

test.each([
  ["the tag that was pinned", web("web:1"), false],
  ["Flux's build metadata", web("web:1", {}, "web-1.0.0_abc123"), false],
  ["another tag", web("web:0"), true],
  ["another chart", web("web:1", {}, "web-0.9.0"), true],
])("is it another version, if Helm has %s?", (_title, theirs, expected) => {
  expect(isOtherVersion(pair(theirs, built()))).toBe(expected);
});

const [helms, ours] = [
  { revision: "7", "checksum/config": "a".repeat(64) },
  { revision: "1", "checksum/config": "b".repeat(64) },
];
function templateAfter(theirs, body, { config = "same", later = body } = {}) {
  const configs = pair(configMap("shop", "web", { config: "same" }), configMap("shop", "web", { config }));
  const copy = structuredClone(later);
  keepFields(copy, keptFieldsOf([pair(theirs, body), configs], 7)[0]);
  return copy.spec.template;
}

test("a pin, the revision and a checksum of the same content leave Helm's pod template as it is", () => {
  expect(templateAfter(web("web:1", helms), built(ours))).toEqual(web("web:1", helms).spec.template);
});

test("pins in arguments and in a ConfigMap leave Helm's pod template as it is", () => {
  const agent = `registry.example/agent:1@sha256:${"1".repeat(64)}`;
  const note = { "keelson.dev/pinned-images": JSON.stringify({ "agent:1": agent }) };
  const objectsWith = (image, annotations) => {
    const workload = web("web:1", annotations);
    workload.spec.template.spec.containers[0].args = [`--agent-image=${image}`, "--server=agent:1"];
    return [workload, configMap("shop", "web", { config: `image: ${image}\n` })];
  };
  const theirs = objectsWith("agent:1", helms);
  const bodies = objectsWith(agent, ours).map((body) => annotated(body, note));
  const pairs = bodies.map((body, index) => pair(theirs[index], body));
  expect(pairs.map(isOtherVersion)).toEqual([false, false]);
  const copy: any = structuredClone(bodies[0]);
  keepFields(copy, keptFieldsOf(pairs, 7)[0]);
  expect(copy.spec.template).toEqual(theirs[0].spec.template);
});

test("another image, other content and other annotations are not held back", () => {
  const body = built({ ...ours, revision: "2" });
  expect(templateAfter(web("web:0", helms), body, { config: "other" })).toEqual(body.spec.template);
});

test("nothing is kept once the release's pod template has changed", () => {
  const later = built({ ...ours, added: "yes" });
  expect(templateAfter(web("web:1", helms), built(ours), { later })).toEqual(later.spec.template);
});

test.each(["web:1", pinned])("a site's copy of %s is the same version, and is not held back", (image) => {
  const files = releaseFiles({ version: "1.0.0", images: { web: pinned }, files: { "web.yaml": [built()] } });
  const [ours] = parseRelease(withImagesFrom(files, "site.example/platform"), { image: "" }).manifests;
  expect(ours.content).not.toContain(pinned);
  expect(isOtherVersion({ theirs: web(image), ours })).toBe(false);
  expect(keptFieldsOf([{ theirs: web(image), ours }], 1)).toEqual([]);
});
