import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { readYamlDocuments } from "../../src/yaml/parse.ts";
import { newHistogram, renderMetrics } from "../../src/kube/metrics.ts";
import { scratchFolder, writeFiles } from "../support/releases.ts";

const rulesFile = fileURLToPath(new URL("../../alerts/rules.yaml", import.meta.url));
const rules: any[] = (readYamlDocuments(readFileSync(rulesFile, "utf8")).documents[0]!.value as any).groups[0].rules;

function promtool(args: string[], input?: string) {
  const { error, status, stdout, stderr } = spawnSync("promtool", args, { input, encoding: "utf8" });
  if (error) throw new Error("this test needs promtool on the PATH, which Debian's prometheus package holds");
  return { status, output: stdout + stderr };
}

const condition = (name: string, type: string, reason = "Why") =>
  `cluster_operator_conditions{name="${name}",condition="${type}",reason="${reason}"}`;
const up = 'cluster_operator_up{name="a"}';
const suspended = { 'keelson_suspended_operator{name="a"}': "1+0" };
const transitions = 'cluster_operator_condition_transitions{name="a",condition="Available"}';
const unknown = 'cluster_version_conditional_update_condition_seconds{condition="Recommended",status="Unknown"}';
const risk = 'cluster_version_risk_conditions{condition="Applies"}';

/** Each alert, the minute by which it fires (never, if null), and series with their first value and step a minute. */
const cases: [alert: string, minute: number | null, series: Record<string, string>][] = [
  ["ClusterVersionOperatorDown", 10, { "keelson_leader{}": "0+0" }],
  ["ClusterVersionOperatorDown", null, { 'keelson_leader{pod="a"}': "0+0", 'keelson_leader{pod="b"}': "1+0" }],
  ["ClusterOperatorDown", 10, { [up]: "0+0" }],
  ["ClusterOperatorDown", null, { [up]: "1+0" }],
  ["ClusterOperatorDegraded", 30, { [up]: "1+0", [condition("a", "Degraded")]: "1+0" }],
  ["ClusterOperatorDegraded", 30, { [up]: "1+0" }],
  ["ClusterOperatorDegraded", 30, { [condition("version", "Failing")]: "1+0" }],
  ["ClusterOperatorDegraded", null, { [up]: "1+0", [condition("a", "Degraded")]: "0+0" }],
  ["ClusterOperatorFlapping", 11, { [transitions]: "0+4" }],
  ["ClusterOperatorFlapping", null, { [transitions]: "9+0" }],
  ["ClusterOperatorDown", null, { [up]: "0+0", ...suspended }],
  ["ClusterOperatorDown", 10, { 'cluster_operator_up{name="b"}': "0+0", ...suspended }],
  ["ClusterOperatorDegraded", null, { [up]: "1+0", ...suspended }],
  ["ClusterOperatorFlapping", null, { [transitions]: "0+4", ...suspended }],
  ["ClusterReleaseNotAccepted", 60, { [condition("version", "ReleaseAccepted")]: "0+0" }],
  ["ClusterReleaseNotAccepted", null, { [condition("version", "ReleaseAccepted")]: "1+0" }],
  ["CannotRetrieveUpdates", 60, { [condition("version", "RetrievedUpdates")]: "0+0" }],
  ["CannotRetrieveUpdates", null, { [condition("version", "RetrievedUpdates", "NoChannel")]: "0+0" }],
  ["CannotEvaluateConditionalUpdates", 60, { [unknown]: "0+0" }],
  ["OpenShiftUpdateRiskMightApply", 15, { [risk]: "-1+0" }],
  ["OpenShiftUpdateRiskMightApply", null, { [risk]: "0+0" }],
  ["ClusterNotUpgradeable", 60, { [condition("version", "Upgradeable")]: "0+0" }],
  ["UpdateAvailable", 0, { "cluster_version_available_updates{}": "2+0" }],
  ["UpdateAvailable", null, { "cluster_version_available_updates{}": "0+0" }],
  ["KeelsonObjectsContested", 15, { "keelson_contested_objects{}": "1+0" }],
  ["KeelsonNotObserving", 10, { "keelson_stale_watches{}": "2+0" }],
];

test("promtool accepts the rules", () => {
  expect(promtool(["check", "rules", rulesFile])).toMatchObject({ status: 0 });
});

test("each alert fires when it should, and no sooner", () => {
  const tests = cases.map(([alert, minute, series]) => {
    const firing = (at: number, count: number) => ({
      expr: `count(ALERTS{alertname="${alert}",alertstate="firing"}) or vector(0)`,
      eval_time: `${at}m`,
      exp_samples: [{ labels: "{}", value: count }],
    });
    return {
      interval: "1m",
      input_series: Object.entries(series).map(([name, values]) => ({
        series: name.replace("{", '{job="cluster-version-operator",'),
        values: `${values}x120`,
      })),
      promql_expr_test:
        minute === null ? [firing(120, 0)] : [firing(minute, 1), ...(minute > 0 ? [firing(minute - 1, 0)] : [])],
    };
  });
  const dir = writeFiles(scratchFolder(), [["test.json", JSON.stringify({ rule_files: [rulesFile], tests })]]);
  expect(promtool(["test", "rules", join(dir, "test.json")])).toEqual({
    status: 0,
    output: expect.stringContaining("SUCCESS"),
  });
  expect(new Set(cases.map(([alert]) => alert))).toEqual(new Set(rules.map(({ alert }) => alert)));
});

test("promtool reads a histogram among the other metrics", async () => {
  const histogram = newHistogram("waits_seconds", "Waits.", [0.1, 1]);
  for (const value of [0.1, 0.5, 7]) histogram.observe(value);
  const text = await renderMetrics([histogram]);
  expect(text).toContain('waits_seconds_bucket{le="0.1"} 1\nwaits_seconds_bucket{le="1"} 2\n');
  expect(promtool(["check", "metrics"], text)).toEqual({ status: 0, output: "" });
});
