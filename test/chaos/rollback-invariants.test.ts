import { expect, test } from "vitest";
import type { Evidence } from "./invariants.ts";
import { type Entry, fixtureOf, newVersion, oldVersion } from "./releases.ts";
import { violationsInRollback } from "./rollback-invariants.ts";
import { addOthersFields, renewals, status, write } from "./sample-writes.ts";
import type { Write } from "./writes.ts";

const fixture = fixtureOf(3);
const named = (name: string) => [...fixture.entries, ...fixture.hooks].find(({ ref }) => ref.name === name) as Entry;
const history = [oldVersion, newVersion, oldVersion].map((version) => ({ version, state: "Completed" }));
const created = { verb: "create", code: 201 };

/** The rollback is requested at 20 s, and level 40 lets it through at 30 s. */
function runWith(...more: Write[]): Evidence {
  const final = new Map(
    fixture.entries.map((entry): [Entry, any] => {
      const version = entry === fixture.definition ? newVersion : oldVersion;
      return [entry, ["Added", "Overridden"].includes(entry.change) ? undefined : entry.at(version)];
    }),
  );
  addOthersFields(fixture, final);
  const writes = [
    ...renewals,
    status(22, [{ ...history[0], state: "Partial" }, ...history.slice(1)]),
    write(23, named("last"), { content: oldVersion }),
    write(31, named(`pre-rollback-${oldVersion}`), created),
    write(32, named(`post-rollback-${oldVersion}`), created),
    write(33, fixture.shared, { content: oldVersion }),
    write(34, fixture.job, { verb: "delete" }),
    status(35, history),
    ...more,
  ].toSorted((a, b) => a.sentAt - b.sentAt);
  const rollback = {
    requestedAt: 20_000,
    updated: new Set([named("last"), fixture.shared, fixture.job]),
    reachedHooks: true,
    opened: new Map([[40, 30_000]]),
    history: [`${newVersion} Completed`, `${oldVersion} Completed`],
  };
  const journal = { opened: {}, installedAt: 10_000, convergedAt: 80_000, disturbed: new Set<Entry>(), rollback };
  const faults = { stalls: [], contests: [], logHasGaps: false, recordsLost: false, storeDeleted: false };
  return { ...journal, ...faults, fixture, writes, final, clusterVersion: { history } };
}

test("a rollback that keeps the invariants has no violation", () => {
  expect(violationsInRollback(runWith())).toEqual([]);
});

test.each([
  ["before the levels above it had gone back", write(29, fixture.shared, { content: oldVersion })],
  ["before the rollback was on record", write(21, named("last"), { content: oldVersion })],
  ["with the content that it had left", write(25, named("last"), { content: newVersion })],
  ["before the last gate opened", status(29, history)],
  ["explicit deletion", write(34, named("dropped"), { verb: "delete" })],
  ["which was not due", write(31, named(`pre-upgrade-${oldVersion}`), created)],
  ["which was not due", write(31, named(`pre-rollback-${newVersion}`), created)],
  ["which was not due", write(15, named(`pre-rollback-${oldVersion}`), created)],
  ["ran the Job again", write(33, named(`pre-rollback-${oldVersion}`), created)],
])("the checker finds in a rollback: %s (%#)", (violation, wrong) => {
  expect(violationsInRollback(runWith(wrong))).toEqual([expect.stringContaining(violation)]);
});

test.each<[string, (run: Evidence) => unknown]>([
  ["did not run", (run) => (run.writes = run.writes.filter(({ name }) => !name.startsWith("post-rollback")))],
  ["final state: Job migration", ({ final }) => final.set(fixture.job, fixture.job.at(newVersion))],
  ["final state: ConfigMap obsolete", ({ final }) => final.set(fixture.obsolete, undefined)],
  ["has lost the field", ({ final }) => final.set(fixture.definition, fixture.definition.at(oldVersion))],
  ["the history is", (run) => (run.clusterVersion = { history: history.slice(1) })],
])("the checker finds after a rollback: %s", (violation, tamper) => {
  const run = runWith();
  tamper(run);
  expect(violationsInRollback(run)).toEqual([expect.stringContaining(violation)]);
});
