import { expect, test } from "vitest";
import { contentHash, desiredObjectOf } from "../../../../src/desired/object.ts";
import { selectRelease } from "../../../../src/desired/selection.ts";
import { desiredStateOf } from "../../../../src/desired/state.ts";
import { resolveSelected, secretTextsIn } from "../../../../src/desired/values/resolve.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { withhold } from "../../../../src/release/values/withhold.ts";
import { planFor } from "../../../../src/rollout/plan/plan.ts";
import { failed } from "../../../../src/rollout/readiness/verdict.ts";
import { Progress } from "../../../../src/rollout/state/progress.ts";
import { ref } from "../../../support/generated.ts";
import { annotated, clusterOperator, deployment, job, releaseFiles } from "../../../support/releases.ts";
import { declaring, randomText, secret } from "../../../support/values.ts";
import { clusterWith } from "../../operator/fixtures.ts";

const env = [{ name: "LOGIN", value: ref("web.encoded") }];
const objects = [
  secret("shop", "login", { token: ref("token") }),
  annotated(deployment("shop", "web", { env }), { "config.openshift.io/inject-proxy": "main" }),
  job("shop", "migrate", { env }),
  annotated(clusterOperator("web", "1.0.0"), { note: ref("web.password") }),
];
const files = {
  "0000_10_web_00.yaml": objects,
  ...declaring(
    { token: { type: "string", secret: true } },
    { "web.password": randomText, "web.encoded": { type: "base64", of: `admin:${ref("web.password")}` } },
  ),
};
const cluster = clusterWith([]);
const selected = selectRelease(
  cluster,
  parseRelease(releaseFiles({ version: "1.0.0", files }), { image: "x" }),
  undefined,
);
const rollout = { mode: "Installing", rolloutId: "1" };
const resolved = (salt) =>
  resolveSelected(selected, { salt, parameters: { token: "hunter2" }, generated: { "web.password": "sesame" } });

/** Every hash of an object's content that goes into a stamp or the status. */
function hashes(salt) {
  return planFor(desiredStateOf(cluster, resolved(salt), rollout, 0)).steps.flatMap(
    ({ manifest, digest, runDigest }) => {
      const { stamp } = desiredObjectOf(manifest, { environment: {}, exempt: [], scaleToZero: true });
      return [digest, runDigest, stamp.digest, stamp.inputs, contentHash(manifest, "a mismatch")];
    },
  );
}

test("the right guess of a secret value reproduces no hash without the cluster's salt", () => {
  expect(hashes("cluster")).toHaveLength(20);
  expect(hashes("guess").filter((hash) => hashes("cluster").includes(hash))).toEqual([]);
});

test("versionHash is that of the release without its values", () => {
  expect(resolved("cluster").versionHash).toBe(selected.versionHash);
});

test("a value that is outside a Secret is withheld, also where it is encoded", () => {
  const texts = secretTextsIn(resolved("cluster").manifests);
  expect(withhold(`"sesame" in ${btoa("admin:sesame")}`, texts)).toBe('"(masked)" in (masked)');
});

test("manifests that have not been given their values cannot become a desired state", () => {
  expect(() => desiredStateOf(cluster, selected, rollout, 0)).toThrow("have not been given their values");
});

test("a value that one object quotes from another's Secret is masked in the status, and so in notifications", () => {
  const plan = planFor(desiredStateOf(cluster, resolved("cluster"), rollout, 0));
  const progress = new Progress(plan, undefined);
  const verdict = failed("ResourceFailed", "cannot connect to db://app:hunter2@db", "Component");
  progress.record(plan.steps.at(-1)!, { verdict }, 0);
  expect(progress.report(0).verdicts).toMatchObject([{ message: "cannot connect to db://app:(masked)@db" }]);
});
