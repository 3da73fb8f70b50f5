// The invariants of a rollback, as a pure function of what was logged and what is left at the end.
import {
  begunAt,
  commonChecks,
  type Evidence,
  type FinalState,
  payload,
  type RollbackJournal,
  show,
  succeeded,
  writesTo,
} from "./invariants.ts";
import { type Entry, newVersion, oldVersion } from "./releases.ts";
import type { Write } from "./writes.ts";

const levelOf = ({ file }: Entry) => Number(file.split("_")[1]);
const historyIn = ({ body }: Write): any[] => body?.status?.history ?? [];
/** When the last gate above this level opened. */
const openedAbove = ({ opened }: RollbackJournal, level: number) =>
  Math.max(0, ...[...opened].filter(([gate]) => gate > level).map(([, time]) => time));

/** A waiting rollback takes a broken component out of turn. A fault that deletes one of these breaks it. */
function mayBeBroken({ fixture, disturbed }: Evidence, { file }: Entry): boolean {
  const { alpha, beta, sideNamespace, widget } = fixture;
  const componentOf = (name: string) => name.split("_")[2];
  return [alpha, beta, sideNamespace, widget].some(
    (one) => disturbed.has(one) && componentOf(one.file) === componentOf(file),
  );
}

function* order(evidence: Evidence, rollback: RollbackJournal) {
  const recorded = evidence.writes.find((write) => historyIn(write).length > rollback.history.length);
  for (const entry of rollback.updated) {
    const writes = writesTo(evidence, entry).filter(({ sentAt }) => sentAt > rollback.requestedAt);
    const returns = writes.filter(({ content, verb }) => content === oldVersion || verb === "delete");
    for (const write of returns) {
      if (write.sentAt < openedAbove(rollback, levelOf(entry)) && !mayBeBroken(evidence, entry))
        yield `barriers: ${show(write)}, before the levels above it had gone back`;
      if (!evidence.logHasGaps && !(recorded && recorded.sentAt <= write.sentAt))
        yield `acceptance: ${show(write)}, before the rollback was on record`;
    }
    const returnedAt = returns.find(succeeded)?.answeredAt ?? Infinity;
    for (const write of writes.filter((one) => one.content === newVersion && begunAt(evidence, one) > returnedAt))
      yield `barriers: ${show(write)}, with the content that it had left`;
  }
}

function* completion({ writes }: Evidence, rollback: RollbackJournal) {
  const said = writes.find((write) => {
    const history = historyIn(write);
    return history.length > rollback.history.length && history[0].state === "Completed";
  });
  if (said && said.sentAt < openedAbove(rollback, -1)) yield `completion: ${show(said)}, before the last gate opened`;
}

function* deletion(evidence: Evidence, { requestedAt }: RollbackJournal) {
  const { entries, hooks, isBuilt } = evidence.fixture;
  const added = [...entries.filter(({ change }) => change === "Added"), ...hooks.filter(isOfNewRelease)];
  const allowed = new Set((isBuilt ? added : []).flatMap((entry) => writesTo(evidence, entry)));
  for (const write of evidence.writes.filter(({ verb, sentAt }) => verb === "delete" && sentAt > requestedAt))
    if (!allowed.has(write) && !write.name.startsWith("keelson-release-")) yield `explicit deletion: ${show(write)}`;
}

const isOfNewRelease = ({ version }: { version: string }) => version === newVersion;

/** Only the rollback hooks of the release that is returned to run, once, and only if the update got to them. */
function* jobs(evidence: Evidence, { requestedAt, reachedHooks }: RollbackJournal) {
  const { fixture, recordsLost, logHasGaps } = evidence;
  for (const job of [fixture.job, ...fixture.hooks]) {
    const isDue = reachedHooks && "phase" in job && job.phase.endsWith("rollback") && !isOfNewRelease(job);
    const runs = writesTo(evidence, job).filter(({ code }) => code === 201);
    const inRollback = runs.filter(({ sentAt }) => sentAt > requestedAt);
    if (isDue && inRollback.length === 0 && !logHasGaps) yield `hooks: ${job.ref.name} did not run`;
    for (const write of isDue ? runs.filter((run) => !inRollback.includes(run)) : inRollback)
      yield `hooks: ${show(write)}, which was not due`;
    for (const write of isDue && !recordsLost ? inRollback.slice(1) : [])
      yield `nothing lost: ${show(write)}, which ran the Job again`;
  }
}

function* history({ clusterVersion }: Evidence, rollback: RollbackJournal) {
  const found = clusterVersion?.history?.map(({ version, state }: any) => `${version} ${state}`).join(", ");
  if (found !== [`${oldVersion} Completed`, ...rollback.history].join(", "))
    yield `nothing lost: the history is ${found}`;
}

/** How the objects differ from the old release. */
export function* differencesAfterRollback({ fixture, final, disturbed, recordsLost, rollback }: FinalState) {
  for (const [entry, live] of final) {
    const { change, at, ref } = entry;
    if (entry === fixture.definition) {
      const hasField = live?.spec.versions[0].schema.openAPIV3Schema.properties?.added;
      // A CRD that was deleted has no stored data left to protect.
      if (!hasField && !disturbed.has(fixture.widget)) yield "data: the CRD has lost the field that the update added";
      continue;
    }
    // It may have lost its mark or its record, or a late repair may have brought it back.
    if (change === "CreateOnly" || (change === "Added" && (disturbed.has(entry) || recordsLost))) continue;
    const stays = change === "Added" && !fixture.isBuilt && rollback?.updated.has(entry);
    const wanted = stays ? at(newVersion) : ["Added", "Overridden"].includes(change) ? undefined : at(oldVersion);
    if (payload(live) !== payload(wanted))
      yield `final state: ${ref.kind} ${ref.name} (${change}) holds ${payload(live)}, not ${payload(wanted)}`;
  }
}

export function violationsInRollback(evidence: Evidence): string[] {
  const { rollback } = evidence;
  if (!rollback) return ["progress: no rollback was requested"];
  const checks = [order, completion, deletion, jobs, history, differencesAfterRollback, ...commonChecks];
  return checks.flatMap((check) => [...check(evidence, rollback)]);
}
