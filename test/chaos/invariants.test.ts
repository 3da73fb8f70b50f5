import { expect, test } from "vitest";
import { fixtureOf, type Entry, newVersion, oldVersion } from "./releases.ts";
import { type Evidence, violationsIn } from "./invariants.ts";
import { addOthersFields, renewals, request, status, write } from "./sample-writes.ts";
import { trendOf } from "./soak.ts";
import type { Write } from "./writes.ts";

const fixture = fixtureOf(1);
const named = (name: string) => fixture.entries.find(({ ref }) => ref.name === name)!;
const history = [newVersion, oldVersion].map((version) => ({ version, state: "Completed", startedTime: "then" }));
const changed = fixture.entries.filter((one) => ["Changed", "Added"].includes(one.change) && one !== fixture.job);

/** A run with no fault. The lease is renewed for 100 s, the gates open at 20 to 60 s, and the cluster has converged from 80 s. */
function cleanRun(): Evidence {
  const final = new Map(
    fixture.entries.map((entry): [Entry, any] => {
      const version = ["Same", "Dropped"].includes(entry.change) ? oldVersion : newVersion;
      return [entry, ["Marked", "Overridden"].includes(entry.change) ? undefined : entry.at(version)];
    }),
  );
  addOthersFields(fixture, final);
  const writes = [
    ...renewals,
    status(22, [{ ...history[0], state: "Partial" }, history[1]]),
    write(41, fixture.job, { content: newVersion, code: 201 }),
    ...changed.map((entry) => write(61, entry, { content: newVersion })),
    status(63, history),
    write(61, named("obsolete"), { verb: "delete" }),
  ];
  const opened = { Accepted: 20_000, Alpha: 30_000, Beta: 40_000, Job: 50_000, Rollout: 60_000 };
  const journal = {
    opened,
    installedAt: 10_000,
    convergedAt: 80_000,
    disturbed: new Set([fixture.canary, fixture.contested]),
  };
  const faults = {
    stalls: [],
    contests: [{ from: 70_000, to: 75_000 }],
    logHasGaps: false,
    recordsLost: false,
    storeDeleted: false,
  };
  return { ...journal, ...faults, fixture, writes, final, clusterVersion: { history } };
}

function withWrites(...more: Write[]): Evidence {
  const run = cleanRun();
  return { ...run, writes: [...run.writes, ...more].toSorted((a, b) => a.sentAt - b.sentAt) };
}

test("a run that keeps the invariants has no violation", () => {
  expect(violationsIn(withWrites())).toEqual([]);
});

test.each([
  ["before the gate Rollout opened", write(59, named("last"), { content: newVersion })],
  ["before the gate Rollout opened", write(59, named("obsolete"), { verb: "delete" })],
  ["with older content", write(62, named("last"), { content: oldVersion })],
  ["before its release was on record", write(21, fixture.shared, { content: newVersion })],
  ["the update does not change it", write(25, fixture.sideNamespace)],
  ["to a cluster that matched its release", status(81, history)],
  ["explicit deletion", write(65, named("dropped"), { verb: "delete" })],
  ["which is create-only", write(65, fixture.createOnly)],
  ["which is overridden", write(5, fixture.overridden)],
  ["after its term had ended", write(103.2, fixture.canary)],
  ["never held the lease", write(5, fixture.canary, { account: "standby" })],
  ["with another start", status(30, [{ version: newVersion, startedTime: "now" }])],
  ["ran the Job again", write(55, fixture.job, { content: newVersion, code: 201 })],
])("the checker finds: %s (%#)", (violation, wrong) => {
  expect(violationsIn(withWrites(wrong))).toEqual([expect.stringContaining(violation)]);
});

test("the checker finds a completion that was reported too early, or of an object that was never written", () => {
  expect(violationsIn(withWrites(status(59, history)))).toContainEqual(expect.stringContaining("before the last gate"));
  const run = withWrites();
  run.writes = run.writes.filter(({ name }) => name !== "last");
  expect(violationsIn(run)).toEqual([expect.stringMatching(/^completion: .* before last was written/)]);
});

test("the checker finds a write by a process that has released the lease", () => {
  const release = request(99.1, "leases", "version", { body: { spec: { holderIdentity: "" } } });
  expect(violationsIn(withWrites(release, write(100, fixture.canary)))).toEqual([expect.stringMatching(/^one writer/)]);
});

test("the checker finds repairs of a contested object with no back-off", () => {
  const repairs = Array.from({ length: 30 }, (_, index) => write(71 + index / 10, fixture.contested));
  expect(violationsIn(withWrites(...repairs))).toEqual(["back-off: leader did not back off"]);
});

test("a freeze excuses a write that was under way, and not one for what happened meanwhile", () => {
  const run = withWrites(request(110, "releasestates", "version"), write(110, fixture.canary));
  run.stalls.push({ from: 100_000, to: 109_900, frozen: true });
  expect(violationsIn(run)).toEqual([expect.stringMatching(/^one writer: .*canary/)]);
});

test.each<[string, (run: Evidence) => unknown]>([
  ["final state: ConfigMap last", ({ final }) => final.set(named("last"), undefined)],
  ["final state: ConfigMap obsolete", ({ final }) => final.set(named("obsolete"), named("obsolete").at(oldVersion))],
  ["what a neighbour added", ({ final }) => delete final.get(fixture.shared).data.neighbour],
  ["has an owner", ({ final }) => (final.get(fixture.canary).metadata.ownerReferences = [{}])],
  ["the history is", (run) => (run.clusterVersion = { history: history.slice(0, 1) })],
])("the checker finds at the end: %s", (violation, tamper) => {
  const run = withWrites();
  tamper(run);
  expect(violationsIn(run)).toEqual([expect.stringContaining(violation)]);
});

test("memory that levels off is flat, and memory that keeps growing is not", () => {
  const samples = (mebibytes: (index: number) => number) => Array.from({ length: 120 }, (_, index) => mebibytes(index));
  expect(trendOf(samples((index) => Math.min(80 + 2 * index, 105))).isFlat).toBe(true);
  expect(trendOf(samples((index) => (index > 30 && index < 60 ? 85 : 105))).isFlat).toBe(true);
  expect(trendOf(samples((index) => 100 + index / 4)).isFlat).toBe(false);
});
