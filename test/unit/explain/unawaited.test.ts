import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { encodeObjects } from "../../../src/api/object-list.ts";
import { diagnosisText } from "../../../src/cli/explain/text.ts";
import { completedHistory, updatingHistory } from "./clusters.ts";
import { clusterVersion, condition, diagnosisOf, lease, operator, releaseState, workload } from "./fixtures.ts";

const down = (name) => operator(name, "4.1.0", [condition("Available", "False", "no backend")], name);
function listing(name, state, stage?) {
  const { names } = encodeObjects([{ ref: { ...kinds.clusterOperator, name }, file: "a.yaml", stage }]);
  return { objects: { format: 1, names, states: state } };
}
const atRest = (rollout) => [
  clusterVersion(completedHistory),
  lease(),
  releaseState("4.1.0", { mode: "Reconciling", ...rollout }),
];
const updating = (rollout) => [clusterVersion(updatingHistory), lease(), releaseState("4.2.0", rollout)];

test.each([
  ["is not part of the release", atRest(listing("other", "d", 0))],
  ["is set aside by an override", atRest(listing("dns", "o"))],
  ["will hold the update when its turn comes", updating(listing("dns", "q", 3))],
  ["is not waited for", atRest({})],
])("an unavailable operator that %s is explained", (why, cluster) => {
  const { findings, summary, caveat } = diagnosisOf([...cluster, down("dns"), workload("dns", "server")], "Live");
  expect(findings).toMatchObject([
    {
      severity: "Note",
      title: `Operator dns is unavailable, and ${why}`,
      seen: "Available=False: no backend",
      under: [{ object: "Deployment dns/server" }],
    },
  ]);
  expect(summary).toMatch(/: the release is not held up, but 1 operator is not healthy$/);
  expect(caveat).toBe("the release is not held up, but 1 operator is not healthy");
});

test("an operator of the release whose verdict is on its way is not called an outsider", () => {
  expect(diagnosisOf([...atRest(listing("dns", "d", 0)), down("dns")], "Live").findings).toEqual([]);
});

test("every operator's evidence is printed, and the workloads left out are named", () => {
  const names = Array.from({ length: 12 }, (_, index) => `op-${index}`);
  const workloads = names.flatMap((name) => ["a", "b", "c", "d", "e", "f"].map((letter) => workload(name, letter)));
  const text = diagnosisText(diagnosisOf([...atRest({}), ...names.map(down), ...workloads], "Live"), false);
  for (const name of names)
    expect(text).toContain(`and 2 more not healthy: Deployment ${name}/e, Deployment ${name}/f`);
});
