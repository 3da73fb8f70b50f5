import { expect, test } from "vitest";
import { refOf } from "../../../../src/api/object.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { parsePolicy, policyMetadata } from "../../../../src/release/format/policy.ts";
import { pausedStage } from "../../../../src/rollout/plan/pause.ts";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { Inventory } from "../../../../src/rollout/state/inventory.ts";
import {
  annotated,
  clusterOperator,
  configMap,
  crd,
  deployment,
  job,
  namespace,
  releaseFiles,
} from "../../../support/releases.ts";
import { printPlan } from "./fixtures.ts";

const policy = parsePolicy(policyMetadata(false, false));
const map = (name: string) => configMap("n", name);
const hook = (object: object, phases: string) => annotated(object, { "keelson.dev/hook": phases });
const manifestsOf = (files: Record<string, object[]>) =>
  parseRelease(releaseFiles({ version: "1.0.0", files }), { image: "x" }).manifests;

function rollback(manifests, { changed = [] as string[], ...found } = {}, options = {}) {
  const keys = new Inventory("");
  for (const { key, ref } of manifests) if (changed.includes(ref.name)) keys.add(key);
  const survey = { id: "r", changed: keys.saved, unreached: [], removals: [], ...found };
  return buildPlan(manifests, "Updating", {
    policy,
    rollback: { id: "r", wasCompleted: false, abandonedSince: "", survey },
    ...options,
  });
}

const hooked = manifestsOf({
  "0000_10_db_a.yaml": [map("db")],
  "0000_50_app_a.yaml": [
    map("app"),
    hook(job("n", "migrate"), "pre-install,pre-upgrade"),
    hook(job("n", "undo"), "pre-rollback"),
    hook(job("n", "check"), "post-upgrade,post-rollback"),
    hook(map("lasting"), "pre-install,pre-upgrade"),
  ],
  "0000_50_web_a.yaml": [map("web")],
  "0000_70_top_a.yaml": [hook(job("n", "never"), "pre-rollback"), map("top")],
});

test("levels go in reverse after the removals, with rollback hooks only where an update began", () => {
  const removals = [{ object: refOf(job("n", "migrate")), attempt: "a" }];
  expect(printPlan(rollback(hooked, { unreached: ["top"], removals })).split("\n---\n")).toEqual([
    "- -: delete Job.batch n/migrate (abandoned)",
    "70 top: ConfigMap n/top",
    "50 app: ConfigMap n/lasting > Job.batch n/undo (pre-rollback) (Job) > ConfigMap n/app > Job.batch n/check (post-rollback) (Job)\n50 web: ConfigMap n/web",
    "10 db: ConfigMap n/db",
  ]);
});

test.for(["Installing", "Updating", "Reconciling"] as const)("no rollback hook runs while %s", (mode) => {
  expect(printPlan(buildPlan(hooked, mode, { policy }))).not.toMatch(/rollback|undo|never/);
});

test("a component that comes back runs no install hook, and a change of values runs no rollback hook again", () => {
  const runs = (rolloutId: string) =>
    rollback(hooked, {}, { rolloutId, installed: [] }).steps.flatMap(({ hook, runDigest }) =>
      hook ? [[hook.phase, runDigest]] : [],
    );
  expect(runs("a").map(([phase]) => phase)).toEqual(["pre-rollback", "pre-rollback", "post-rollback"]);
  expect(runs("b")).toEqual(runs("a"));
});

test.for([
  [undefined, -1, 0],
  ["50", -1, 1],
  ["60", -1, 1],
  ["20", 0, 2],
  ["70", 1, 2],
] as const)("a pause before level %s, with stage %i reached, closes stage %i", ([beforeRunLevel, reached, stage]) => {
  expect(pausedStage(rollback(hooked), { beforeRunLevel }, reached)).toBe(stage);
});

test("an operator is awaited at its level only if its workload has been rolled back by then", () => {
  const manifests = manifestsOf({
    "0000_10_below_a.yaml": [deployment("n", "below-operator")],
    "0000_50_below_a.yaml": [clusterOperator("below", "1.0.0")],
    "0000_50_beside_a.yaml": [deployment("n", "beside-operator"), clusterOperator("beside", "1.0.0")],
    "0000_50_same_a.yaml": [deployment("n", "same-operator"), clusterOperator("same", "1.0.0")],
  });
  const { unchanged } = rollback(manifests, { changed: ["below-operator", "beside-operator"] });
  expect([...unchanged].map(({ manifest }) => manifest.ref.name)).toEqual(["below", "same-operator", "same"]);
});

test("a rollback does not repeat the release's deletion of a namespace or a CRD", () => {
  const objects = [namespace("legacy"), crd("example.com", "Widget"), map("old")];
  const marked = objects.map((object) => annotated(object, { "release.openshift.io/delete": "true" }));
  expect(rollback(manifestsOf({ "0000_10_db_a.yaml": marked })).steps.map(({ key }) => key)).toEqual([
    "ConfigMap n/old",
  ]);
});
