import { expect, test } from "vitest";
import { toManifest } from "../../../../src/release/format/manifest.ts";
import { isReplacedBy } from "../../../../src/rollout/helm/records.ts";
import { configMap, deployment, namespace } from "../../../support/releases.ts";

const manifests = [namespace("shop"), deployment("shop", "web"), configMap("shop", "settings")].map((body) =>
  toManifest("0000_50_web_all.yaml", { body, line: 1 }),
);

test.each([
  ["its workload, under another name", "store", "shop", [deployment("", "web")], true],
  ["the same names in another namespace", "web", "test", [deployment("", "web")], false],
  ["only its Namespace", "app", "shop", [namespace("shop"), deployment("", "app")], false],
  ["all of a chart with no workload", "config", "shop", [configMap("", "settings")], true],
])("is a Helm release replaced by manifests that have %s?", (_title, name, space, objects, expected) => {
  const release = { name, namespace: space, revisions: [] };
  expect(isReplacedBy(release, { namespace: space, objects, hooks: [] }, manifests)).toBe(expected);
});
