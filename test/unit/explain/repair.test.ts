import fc from "fast-check";
import { expect, test } from "vitest";
import { parseClusterVersion } from "../../../src/api/cluster-version.ts";
import { kinds } from "../../../src/api/kinds.ts";
import { parseSnapshot } from "../../../src/explain/parse-snapshot.ts";
import { level, threeReleases } from "./clusters.ts";
import { ago, clusterVersion, condition, diagnosisOf, now, operator, releaseState } from "./fixtures.ts";

const verdict = {
  object: { ...kinds.job, name: "a" },
  file: "f",
  state: "Failed",
  reason: "JobFailed",
  message: "m",
  since: ago(1),
  holds: "Component",
};
const spec = { pause: { reason: "r" }, exemptions: [{ kind: "A", name: "a", fields: ["x"] }] };
const whole = [
  clusterVersion(threeReleases, [condition("Failing", "False", "fine")], { desiredUpdate: { version: "1.2.0" } }),
  releaseState("1.2.0", { verdicts: [verdict], levels: [level("10", 1)] }, {}, spec),
  operator("dns", "1.2.0", [condition("Degraded", "True", "sick")], "net"),
];

function parsed(objects: any[]) {
  const all = parseSnapshot({ source: "test", origin: "Saved", takenAt: now, objects, gaps: [] });
  return [all.clusterVersion, all.releaseState, { status: all.operators[0]?.status }];
}

const pathsIn = (value: any): string[][] =>
  Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, item]) => [
    [key],
    ...pathsIn(item).map((rest) => [key, ...rest]),
  ]);

function withField(objects: any, path: string[], value: unknown) {
  const copy = JSON.parse(JSON.stringify(objects));
  path.slice(0, -1).reduce((at, key) => at[key], copy)[path.at(-1)!] = value;
  return copy;
}

test("one damaged field costs only that field", () => {
  // A list closes up around an item that is lost, so items are not compared by place.
  const fields = pathsIn(whole).filter((path) => ["spec", "status"].includes(path[1]) && !/^\d+$/.test(path.at(-1)!));
  const damage = fc.constantFrom<unknown>(undefined, null, "", "<redacted>", ["REDACTED"], {}, 0, true);
  fc.assert(
    fc.property(fc.constantFrom(...fields), damage, (path, value) => {
      const after = parsed(withField(whole, path, value));
      expect(withField(after, path, "ignored")).toEqual(withField(parsed(whole), path, "ignored"));
    }),
    { numRuns: 1000 },
  );
});

test("a null message, or a status that YAML read as a boolean, changes nothing else", () => {
  const objects = withField(
    withField(whole, ["2", "status", "conditions", "2", "status"], true),
    ["0", "status", "conditions", "0", "message"],
    null,
  );
  expect(diagnosisOf(objects)).toEqual(diagnosisOf(whole));
});

test("a lost field that the diagnosis depends on is named", () => {
  expect(diagnosisOf(withField(whole, ["1", "status", "rollout", "verdicts"], "<redacted>")).gaps).toEqual([
    "ReleaseState version: status.rollout.verdicts",
  ]);
});

test("the operator's own validation stays strict", () => {
  expect(() => parseClusterVersion(withField(whole, ["0", "spec", "clusterID"], null)[0])).toThrow("spec.clusterID");
});
