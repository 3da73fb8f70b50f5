import { expect, test } from "vitest";
import { viewOf } from "../../../../src/cli/dashboard/start.ts";
import { detailText, listText } from "../../../../src/cli/status/object-text.ts";
import { objectDetail } from "../../../../src/explain/objects/detail.ts";
import { encodeRecord } from "../../../../src/rollout/prune/record.ts";
import { ago, clusterVersion, controlCharacter, entry, hostile, lease, now, releaseState } from "../fixtures.ts";
import { listed, publishing, verdictOn } from "./published.ts";

const view = (objects: any[], more = {}) =>
  viewOf({ source: "test", origin: "Live", takenAt: now, objects, gaps: [], ...more });
const summary = (objects: any[]) =>
  view(objects).list.objects.map(({ name, state, waitsFor }) =>
    [name, state, waitsFor?.text, waitsFor?.object].filter(Boolean).join(" | "),
  );
const steps = [
  listed("done", "10", "a"),
  listed("slow", "10", "a"),
  listed("next", "10", "a"),
  listed("busy", "10", "b"),
  listed("late", "20", "c"),
  listed("same", "20", "c"),
];

test("each object has its own state, and a queued one names what holds it back", () => {
  expect(summary(publishing(steps, "dwqpqd", { verdicts: [verdictOn(steps[1])] }))).toEqual([
    "done | Done",
    "slow | Waiting | slow is slow",
    "next | Queued | An earlier object of its component: | ConfigMap shop/slow",
    "busy | Working",
    "late | Queued | Run level 10 ahead of it, which waits for | ConfigMap shop/slow",
    "same | Unchanged",
  ]);
});

test("a barrier is put down to the worst step that holds it, and never to one that holds nothing", () => {
  const blamed = (holds: string) => {
    const verdicts = [verdictOn(steps[1]), verdictOn(steps[3], { state: "Failed", holds })];
    return view(publishing(steps, "dwqfqd", { verdicts })).list.objects[4]!.waitsFor!.object;
  };
  expect([blamed("LaterLevels"), blamed("Nothing")]).toEqual(["ConfigMap shop/busy", "ConfigMap shop/slow"]);
});

test("a post hook waits for an object that holds back no other step of its component", () => {
  const objects = [steps[1], listed("check", "10", "a", { hook: "post-upgrade" })];
  expect(summary(publishing(objects, "wq", { verdicts: [verdictOn(steps[1], { holds: "LaterLevels" })] }))[1]).toBe(
    "check | Queued | An earlier object of its component: | ConfigMap shop/slow",
  );
});

test("behind a pause, an object waits for the pause", () => {
  const cluster = publishing(steps, "ddddqd", { paused: { beforeRunLevel: "20" } }, {}, { pause: { reason: "lunch" } });
  expect(summary(cluster)[4]).toBe("late | Queued | Paused before run level 20: lunch");
});

test("an object whose verdict did not fit keeps its state", () => {
  expect(summary(publishing(steps, "dfqdqd", { omitted: 1 }))[1]).toBe(
    "slow | Failing | The reason did not fit in ReleaseState.",
  );
});

test("an object that is being pruned can be found by its verdict", () => {
  const verdicts = [verdictOn({ ref: listed("old", "10", "a").ref, file: "" })];
  expect(summary(publishing([steps[0]], "d", { verdicts }))).toEqual(["done | Done", "old | Waiting | old is slow"]);
});

const history = clusterVersion([entry("2.0.0", 5)]);
const withList = (objects: object) => [history, lease(), releaseState("2.0.0", { objects })];

test.for([
  ["upstream's operator", [history], {}, /is not published: only Keelson/],
  ["an older Keelson", [history, lease(), releaseState("2.0.0")], {}, /is not published: .* older Keelson/],
  ["a newer format", withList({ format: 2, names: "", states: "" }), {}, /format 2, which needs a newer Keelson/],
  ["damage", withList({ format: 1, names: "AAAA", states: "d" }), {}, /is damaged/],
  ["no permission", [history], { unread: [{ kind: "ReleaseState", reason: "forbidden" }] }, /Cannot read.*forbidden/],
] as const)("with %s, the list says why it is empty", ([, objects, more, notice]) => {
  expect(view([...objects], more).list).toEqual({ objects: [], notice: expect.stringMatching(notice) });
});

test("an object's detail has its own repairs and exemptions, and the findings of what holds it back", () => {
  const repair = (step: any) => {
    const change = { change: "Edited", fields: ["data.a"], managers: ["kubectl-edit"] };
    return { object: step.ref, ...change, repairedAt: ago(3), repairMilliseconds: 40 };
  };
  const exemptions = ["late", "same"].map((name) => ({ kind: "ConfigMap", namespace: "shop", name, fields: [name] }));
  const drift = [repair(steps[0]), repair(steps[4])];
  const cluster = publishing(steps, "dwqdqd", { verdicts: [verdictOn(steps[1])] }, { drift }, { exemptions });
  expect(objectDetail("ConfigMap shop/late", view(cluster))).toMatchObject({
    state: "Queued",
    file: "release-manifests/0000_20_c_late.yaml",
    findings: [{ objects: ["ConfigMap shop/slow"] }],
    repairs: [{ object: "ConfigMap shop/late" }],
    exemptions: [{ fields: ["late"] }],
  });
});

test("a hook with several steps is one object, in the state of the worst", () => {
  const hooks = ["pre-upgrade", "pre-upgrade clean-up"].map((hook) => listed("migrate", "10", "a", { hook }));
  const cluster = publishing(hooks, "fq", { verdicts: [verdictOn(hooks[0], { state: "Failed" })] });
  expect(objectDetail("ConfigMap shop/migrate", view(cluster))).toMatchObject({
    state: "Failing",
    hooks: [
      { hook: "pre-upgrade", state: "Failing" },
      { hook: "pre-upgrade clean-up", state: "Queued" },
    ],
  });
});

test("cluster text can neither drive the terminal nor start a line", () => {
  const step = listed(hostile, "10", hostile);
  const sources = view(publishing([step], "w", { verdicts: [verdictOn(step)] }));
  const detail = objectDetail(sources.list.objects[0]!.key, sources)!;
  for (const text of [detailText(detail), listText({ ...sources.overview, ...sources.list })]) {
    expect(text).toContain(String.raw`\u001b[2J`);
    expect(text).not.toMatch(controlCharacter);
    expect(text).not.toMatch(/^All is well/m);
  }
});

test("a rollback lists what it has yet to remove, and an update does not", () => {
  const more = { done: {}, added: {}, gone: { goneIn: "2.0.0" }, left: { leftover: "Storage" } };
  const entries = Object.entries(more).map(([name, fields]) => ({ ref: listed(name, "10", "a").ref, ...fields }));
  const written = encodeRecord({
    format: 1,
    release: { version: "2.0.0", image: "x" },
    isComplete: true,
    entries,
  } as any);
  const [updating, ...rest] = publishing([steps[0]], "d", {}, { written });
  const rollingBack = clusterVersion([entry("2.0.0", 5), entry("3.0.0", 20), entry("2.0.0", 90, 80)]);
  expect(summary([rollingBack, ...rest])).toEqual([
    "done | Done",
    expect.stringMatching(/^added . Queued .* removes it/),
  ]);
  expect(summary([updating, ...rest])).toEqual(["done | Done"]);
});
