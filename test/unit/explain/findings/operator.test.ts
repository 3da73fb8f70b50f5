import { expect, test } from "vitest";
import { silentOperatorFinding, updatingWith } from "../clusters.ts";
import { statusText } from "../../../../src/cli/status/text.ts";
import {
  ago,
  clusterVersion,
  condition,
  diagnosisOf,
  entry,
  operator,
  overviewFor,
  pod,
  podStatuses,
  workload,
} from "../fixtures.ts";

test("a silent operator whose pod looks healthy may hang", () => {
  const { under, next } = silentOperatorFinding(workload("net", "op", 1), pod("net", "op", podStatuses.Ready));
  expect(under.at(-1).text).toBe("is running and ready");
  expect(next.join("\n")).toContain("kubectl rollout restart deployment.apps/op --namespace=net");
});

test("the awaited versions come from the verdict's data, and the seen ones from the operator", () => {
  const verdict = {
    object: { apiVersion: "config.openshift.io/v1", kind: "ClusterOperator", name: "dns" },
    file: "dns.yaml",
    state: "Waiting",
    reason: "ClusterOperatorUpdating",
    message: "in words of any kind",
    since: ago(5),
    holds: "Component",
    awaitedVersions: [
      { name: "operator", version: "1.2.0" },
      { name: "name server", version: "9; build 4" },
    ],
  };
  const findingsAt = (version: string, verdicts = [verdict]) =>
    diagnosisOf([...updatingWith([], [], { verdicts }), operator("dns", version)]).findings;
  expect(findingsAt("1.1.0")).toMatchObject([
    { title: "Operator dns is updating", expected: "operator 1.2.0, name server 9; build 4" },
  ]);
  expect(findingsAt("1.2.0")).toMatchObject([
    { expected: "name server 9; build 4", seen: expect.stringContaining("name server not reported") },
  ]);
  expect(findingsAt("1.2.0", [{ ...verdict, awaitedVersions: verdict.awaitedVersions.slice(0, 1) }])).toEqual([]);
});

test("in a rollback, the version that an operator has yet to leave is not called old", () => {
  const history = [entry("4.1.0", 40), entry("4.2.0", 60), entry("4.1.0", 900, 800)];
  const cluster = [clusterVersion(history), operator("dns", "4.2.0", [condition("Progressing", "True", "", 40)])];
  expect(diagnosisOf(cluster).findings).toMatchObject([
    { title: "Operator dns is still at the abandoned version 4.2.0" },
  ]);
  expect(statusText(overviewFor(cluster))).toMatch(/dns +4.2.0 +not rolled back/);
});
