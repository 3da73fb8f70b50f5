import fc from "fast-check";
import { expect, test } from "vitest";
import type { Mode } from "../../../../src/api/rollout-report.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import type { Manifest } from "../../../../src/release/format/release.ts";
import { buildPlan, type Plan, waitsForPods } from "../../../../src/rollout/plan/plan.ts";
import { annotated, clusterOperator, configMap, deployment, job, releaseFiles } from "../../../support/releases.ts";
import { blueprints, manifestsOf as randomManifests } from "../state/model.ts";
import { printPlan } from "./fixtures.ts";

const manifestsOf = (files: Record<string, object[]>) =>
  parseRelease(releaseFiles({ version: "1.0.0", files }), { image: "x" }).manifests;
const map = (name: string) => configMap("n", name);
const platform = manifestsOf({
  "manifests/0000_90_own_a.yaml": [map("own")],
  "0000_10_db_a.yaml": [deployment("n", "db"), clusterOperator("db", "1.0.0")],
  "0000_10_web_a.yaml": [deployment("n", "web"), annotated(deployment("n", "aside"), { "keelson.dev/wait": "false" })],
  "0000_20_web_a.yaml": [map("before"), job("n", "migrate"), map("after")],
  "odd.yaml": [map("odd"), annotated(map("old"), { "release.openshift.io/delete": "true" })],
});

test("an update has a barrier between run levels, around a Job, and around a manifest with no level", () => {
  expect(printPlan(buildPlan(platform, "Updating")).split("\n")).toEqual([
    "90 own: ConfigMap n/own",
    "---",
    "10 db: Deployment.apps n/db (Health) > ClusterOperator.config.openshift.io db (Operator)",
    "10 web: Deployment.apps n/web (Rollout) > Deployment.apps n/aside",
    "---",
    "20 web: ConfigMap n/before",
    "---",
    "20 web: Job.batch n/migrate (Job)",
    "---",
    "20 web: ConfigMap n/after",
    "---",
    "- -: ConfigMap n/odd",
    "---",
    "- -: delete ConfigMap n/old",
  ]);
});

test("an install has barriers only around Jobs", () => {
  expect(printPlan(buildPlan(platform, "Installing")).split("\n")).toEqual([
    "90 own: ConfigMap n/own",
    "10 db: Deployment.apps n/db > ClusterOperator.config.openshift.io db (Operator)",
    "10 web: Deployment.apps n/web (Rollout) > Deployment.apps n/aside",
    "20 web: ConfigMap n/before",
    "---",
    "20 web: Job.batch n/migrate (Job)",
    "---",
    "20 web: ConfigMap n/after",
    "- -: ConfigMap n/odd",
    "- -: delete ConfigMap n/old",
  ]);
});

test("of two manifests for one object, the later is planned", () => {
  const manifests = manifestsOf({ "0000_10_a_a.yaml": [map("twice")], "0000_20_b_a.yaml": [map("twice")] });
  expect(printPlan(buildPlan(manifests, "Updating"))).toBe("20 b: ConfigMap n/twice");
});

test("an install awaits only the workloads that no operator reports on and that do not opt out", () => {
  const plan = buildPlan(platform, "Installing");
  expect(plan.steps.map(({ key }) => key).filter((key) => waitsForPods(plan, key))).toEqual(["Deployment.apps n/web"]);
});

const modes = fc.constantFrom("Installing", "Updating", "Reconciling");
/** Parsing a release takes most of the time, so the tests share one sample. */
const samples = fc.sample(fc.tuple(blueprints, modes), 80).map(([blueprint, mode]) => {
  const manifests = randomManifests(blueprint, "1.1.0");
  return { plan: buildPlan(manifests, mode), manifests, mode };
});

function forAnyPlan(check: (plan: Plan, manifests: Manifest[], mode: Mode) => void): void {
  for (const { plan, manifests, mode } of samples) check(plan, manifests, mode);
}

const byStage = ({ stages }: Plan) =>
  stages.map((chains) => chains.flatMap(({ steps }) => steps.map(({ manifest }) => manifest)));

test("any plan holds each manifest once, in order", () => {
  forAnyPlan((plan, manifests) => expect(byStage(plan).flat()).toEqual(manifests));
});

test("in any plan a Job has a stage to itself", () => {
  forAnyPlan((plan) => {
    const withJob = byStage(plan).filter((stage) => stage.some((one) => one.ref.kind === "Job" && !one.delete));
    expect(withJob.filter((stage) => stage.length > 1)).toEqual([]);
  });
});

test("in any update a stage has one run level", () => {
  forAnyPlan((plan, _manifests, mode) => {
    const mixed = byStage(plan).filter((stage) => new Set(stage.map(({ runLevel }) => runLevel)).size > 1);
    expect(mode === "Updating" ? mixed : []).toEqual([]);
  });
});

test("in any plan a chain has one component", () => {
  forAnyPlan(({ stages }) => {
    for (const { steps } of stages.flat())
      expect(new Set(steps.map(({ manifest }) => manifest.component)).size).toBe(1);
  });
});
