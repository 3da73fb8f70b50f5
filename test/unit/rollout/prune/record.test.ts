import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { toManifest } from "../../../../src/release/format/manifest.ts";
import { upstreamPolicy } from "../../../../src/release/format/policy.ts";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { decodeRecord, droppedBy, encodeRecord, leftoversIn, withPlan } from "../../../../src/rollout/prune/record.ts";
import { annotated, configMap } from "../../../support/releases.ts";

const release = { version: "1.0.0", image: "image" };
const manifest = (name: string, annotations = {}) =>
  toManifest(`0000_${parseInt(name)}_app_a.yaml`, { body: annotated(configMap("shop", name), annotations), line: 1 });
/** A name begins with its run level. */
const plan = (names: string[], mode: any = "Updating", prunes = true) =>
  buildPlan(
    names.map((name) => manifest(name)),
    mode,
    { policy: { ...upstreamPolicy, prunes } },
  );
const recordOf = (...plans: any[]) => plans.reduce((record, one) => withPlan(record, one, release), undefined);
const names = (entries: any[]) => entries.map(({ ref }) => ref.name);

test("what several abandoned updates wrote is dropped by run level, and then in reverse order", () => {
  const last = plan(["20-stays"]);
  const record = recordOf(
    plan(["9-a", "20-stays", "30-b", "30-c"]),
    plan(["10-d", "20-stays"], "Updating", false),
    last,
  );
  expect(names(droppedBy(last, record))).toEqual(["30-c", "30-b", "10-d", "9-a"]);
});

test("only a rollout that prunes begins a record", () => {
  expect([recordOf(plan(["1-a"], "Updating", false)), recordOf(plan(["1-a"], "Reconciling"))]).toEqual([
    undefined,
    undefined,
  ]);
});

test("a plan at rest changes the record only if it has new objects", () => {
  const record = recordOf(plan(["1-a", "1-b"]));
  expect(withPlan(record, plan(["1-b", "1-a"], "Reconciling"), release)).toBe(record);
  expect(names(withPlan(record, plan(["1-a", "1-b", "1-c"], "Reconciling"), release)!.entries)).toContain("1-c");
});

test("a leftover that a rollback brings back is no longer one", () => {
  const record = recordOf(plan(["1-a", "1-b"]));
  for (const entry of record.entries) entry.leftover = "Finalizer";
  expect(names(leftoversIn(withPlan(record, plan(["1-a"]), release)))).toEqual(["1-b"]);
});

test("what a release has pruned is looked at again by the next release, and not by a change of values", () => {
  const last = plan([]);
  const record = recordOf(plan(["1-a"]), last);
  record.entries[0].goneIn = release.version;
  const dropped = ["1.0.0", "1.0.1"].map((version) =>
    droppedBy(last, withPlan(record, last, { ...release, version })!),
  );
  expect(dropped.map(names)).toEqual([[], ["1-a"]]);
});

test("a manifest's wish to be kept is recorded, in case the object lacks the annotation", () => {
  const kept = buildPlan([manifest("1-a", { "helm.sh/resource-policy": "keep" })], "Updating");
  expect(recordOf(plan([]), kept).entries).toMatchObject([{ keep: "Annotated" }]);
});

test("a record is read back as it was, and one that is damaged or newer counts as lost", () => {
  const record = recordOf(plan(["1-a"]));
  const newer = gzipSync(JSON.stringify({ ...record, format: 2 })).toString("base64");
  const texts = [encodeRecord(record), encodeRecord(record).slice(0, 30), "", newer];
  expect(texts.map(decodeRecord)).toEqual([record, undefined, undefined, undefined]);
});

test("a record that is too large loses its oldest entries", () => {
  const ref = (index: number) => ({
    apiVersion: "v1",
    kind: "Secret",
    name: createHash("sha512").update(`${index}`).digest("hex"),
  });
  const entries = Array.from({ length: 5000 }, (_, index) => ({ ref: ref(index) }));
  const text = encodeRecord({ format: 1, release, isComplete: true, entries });
  const decoded = decodeRecord(text)!;
  expect(text.length).toBeLessThanOrEqual(400_000);
  expect([decoded.isComplete, decoded.entries.at(-1)]).toEqual([false, entries.at(-1)]);
});
