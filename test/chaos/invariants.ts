// The design's invariants, as a pure function of what was logged and what is left at the end.
import { type Fixture, contentMark, type Entry, type Gate, newVersion, oldVersion } from "./releases.ts";
import { renewShare } from "./operator-processes.ts";
import type { Write } from "./writes.ts";

export type Span = { from: number; to: number };

/** What was done to the operator, and when. */
export type Journal = {
  /** The time just before each gate was opened. */
  opened: Partial<Record<Gate, number>>;
  installedAt: number;
  /** From here on the cluster matched its release, and only the canary was touched. */
  convergedAt: number;
  /** Objects that a fault edited or deleted. */
  disturbed: Set<Entry>;
  /** While the network was stalled or a process frozen. A write that had begun before arrives at the end. */
  stalls: (Span & { frozen?: boolean })[];
  contests: Span[];
  /** ReleaseState was deleted, and the process that knew what it held has ended. */
  recordsLost: boolean;
  storeDeleted: boolean;
  /** A server that is killed may not have logged its last answers. */
  logHasGaps: boolean;
  rollback?: RollbackJournal;
};

export type RollbackJournal = {
  requestedAt: number;
  /** The objects that the update had given its content by then. */
  updated: Set<Entry>;
  /** Whether the update had begun the run level of the hooks. */
  reachedHooks: boolean;
  /** The run levels that the rollback has to wait for, each with the time just before it was let through. */
  opened: Map<number, number>;
  /** Of the history before the rollback, newest first. */
  history: string[];
};

export type Evidence = Journal & {
  fixture: Fixture;
  writes: Write[];
  final: Map<Entry, any>;
  clusterVersion: any;
};

/** How long after a stall the writes that it held may take to arrive. */
const flushMs = 2_000;
/** How long a write may take from its process to the proxy, on a busy machine. */
const transitMs = 500;
/** Nine repairs at once, a few at growing intervals, and some whose answer was lost. */
const maxRepairsWhileContested = 20;

export const succeeded = ({ code }: Write) => code >= 200 && code < 300;
export const writesTo = ({ writes }: Evidence, { ref }: Pick<Entry, "ref">) =>
  writes.filter(({ name, resource }) => name === ref.name && resource === `${ref.kind.toLowerCase()}s`);
export const show = ({ account, verb, resource, name, sentAt }: Write) =>
  `${account} sent ${verb} ${resource}/${name} at ${new Date(sentAt).toISOString()}`;

/** The earliest that a write can have begun. The canary is touched only when no write to it can be under way. */
export function begunAt({ stalls, fixture }: Evidence, { sentAt, name }: Write): number {
  const holding = stalls.filter(({ from, to, frozen }) => {
    return from < sentAt && sentAt < to + flushMs && !(frozen && name === fixture.canary.ref.name);
  });
  return Math.min(sentAt, ...holding.map(({ from }) => from));
}

function* order(evidence: Evidence) {
  for (const entry of evidence.fixture.entries) {
    const writes = writesTo(evidence, entry);
    const advances = writes.filter(({ content, verb }) => content === newVersion || verb === "delete");
    for (const write of advances.filter(({ sentAt }) => sentAt < (evidence.opened[entry.behind] ?? Infinity)))
      yield `${entry.behind === "Accepted" ? "acceptance" : "barriers"}: ${show(write)}, before the gate ${entry.behind} opened`;
    const advancedAt = advances.find(succeeded)?.answeredAt ?? Infinity;
    for (const write of writes.filter((one) => one.content === oldVersion && begunAt(evidence, one) > advancedAt))
      yield `barriers: ${show(write)}, with older content than the object last had`;
  }
}

function* acceptance({ writes, logHasGaps }: Evidence) {
  const recorded = writes.find(({ body }) => body?.status?.history?.[0]?.version === newVersion);
  const first = writes.find(({ content }) => content === newVersion);
  if (first && !logHasGaps && !(recorded && recorded.sentAt <= first.sentAt))
    yield `acceptance: ${show(first)}, before its release was on record`;
}

function* completion(evidence: Evidence) {
  const { writes, opened, fixture, logHasGaps } = evidence;
  // After a restore of etcd, the conflict is what keeps an old status from being stored.
  const said = writes.find(({ body, code }) => {
    const [newest] = body?.status?.history ?? [];
    return code !== 409 && newest?.version === newVersion && newest.state === "Completed";
  });
  if (!said) return;
  if (said.sentAt < (opened.Rollout ?? Infinity)) yield `completion: ${show(said)}, before the last gate opened`;
  for (const entry of logHasGaps ? [] : fixture.entries.filter(({ change }) => ["Changed", "Added"].includes(change)))
    if (!writesTo(evidence, entry).some(({ content, sentAt }) => content === newVersion && sentAt <= said.sentAt))
      yield `completion: ${show(said)}, before ${entry.ref.name} was written`;
}

function* needlessWrites(evidence: Evidence) {
  const { fixture, disturbed, installedAt, convergedAt, writes } = evidence;
  for (const entry of fixture.entries.filter((one) => one.change === "Same" && !disturbed.has(one)))
    for (const write of writesTo(evidence, entry).filter((one) => begunAt(evidence, one) > installedAt))
      if (!write.subresource) yield `no needless writes: ${show(write)}, though the update does not change it`;
  // The canary's repair is recorded in ReleaseState and in an event.
  for (const write of writes.filter(({ sentAt, name }) => sentAt > convergedAt && name !== fixture.canary.ref.name))
    if (!["leases", "releasestates", "events"].includes(write.resource))
      yield `no needless writes: ${show(write)}, to a cluster that matched its release`;
}

function* deletion(evidence: Evidence) {
  const marked = evidence.fixture.entries.filter(({ change }) => change === "Marked" || change === "Pruned");
  const allowed = new Set(marked.flatMap((entry) => writesTo(evidence, entry)));
  for (const write of evidence.writes.filter((one) => one.verb === "delete" && !allowed.has(one)))
    if (!write.name.startsWith("keelson-release-")) yield `explicit deletion: ${show(write)}`;
  for (const [{ ref }, live] of evidence.final)
    if (live?.metadata.ownerReferences) yield `explicit deletion: ${ref.name} has an owner`;
}

function* delegation(evidence: Evidence) {
  const { fixture, final, installedAt } = evidence;
  const { metadata, data } = final.get(fixture.shared) ?? {};
  if (!(metadata?.labels?.neighbour && metadata.annotations?.neighbour && data?.neighbour))
    yield "delegation: what a neighbour added to the shared ConfigMap is gone";
  if (final.get(fixture.createOnly)?.data.value !== "edited") yield "delegation: a create-only object was rewritten";
  for (const write of writesTo(evidence, fixture.createOnly))
    if (succeeded(write) && write.sentAt > installedAt) yield `delegation: ${show(write)}, which is create-only`;
  for (const write of writesTo(evidence, fixture.overridden)) yield `delegation: ${show(write)}, which is overridden`;
}

function* oneWriter(evidence: Evidence) {
  const mayWriteUntil = new Map<string, number>();
  for (const write of evidence.writes) {
    const deadline = mayWriteUntil.get(write.account);
    if (write.resource === "leases") {
      const { holderIdentity, leaseDurationSeconds } = write.body?.spec ?? {};
      const termMs = holderIdentity ? leaseDurationSeconds * renewShare * 1000 : 0;
      if (succeeded(write)) mayWriteUntil.set(write.account, write.sentAt + termMs);
    } else if (deadline === undefined) {
      // The lease's namespace has to be made before the lease.
      if (write.name !== "openshift-cluster-version" && !evidence.logHasGaps)
        yield `one writer: ${show(write)}, and never held the lease`;
    } else if (begunAt(evidence, write) > deadline + transitMs) {
      yield `one writer: ${show(write)}, ${write.sentAt - deadline} ms after its term had ended`;
    }
  }
}

function* nothingLost(evidence: Evidence) {
  const { writes, clusterVersion, fixture } = evidence;
  const history = clusterVersion?.history?.map(({ version, state }: any) => `${version} ${state}`).join(", ");
  if (history !== `${newVersion} Completed, ${oldVersion} Completed`) yield `nothing lost: the history is ${history}`;
  const published = writes.filter(
    (write) => write.subresource === "status" && write.resource === "clusterversions" && succeeded(write),
  );
  for (const { version, startedTime } of clusterVersion?.history ?? [])
    for (const write of published)
      if (write.body.status.history?.some((one: any) => one.version === version && one.startedTime !== startedTime))
        yield `nothing lost: ${show(write)}, with another start for ${version}`;
  if (evidence.recordsLost) return;
  for (const write of writesTo(evidence, fixture.job)
    .filter(({ code }) => code === 201)
    .slice(1))
    yield `nothing lost: ${show(write)}, which ran the Job again`;
}

function* backOff(evidence: Evidence) {
  for (const { from, to } of evidence.contests) {
    const repairs = writesTo(evidence, evidence.fixture.contested).filter(
      (write) => succeeded(write) && from < write.sentAt && write.sentAt < to,
    );
    for (const account of new Set(repairs.map((write) => write.account)))
      if (repairs.filter((write) => write.account === account).length > maxRepairsWhileContested)
        yield `back-off: ${account} did not back off`;
  }
}

export const payload = (object: any) =>
  JSON.stringify([
    object?.metadata.annotations?.[contentMark],
    object?.data?.value ?? object?.spec?.value ?? object?.spec?.template?.spec.containers[0].env,
    object?.metadata.deletionTimestamp,
  ]);

export type FinalState = Journal & Pick<Evidence, "fixture" | "final">;

/** How the objects differ from the new release. */
export function* differences({ fixture, final, disturbed, recordsLost }: FinalState) {
  for (const [entry, live] of final) {
    const { change, at, ref } = entry;
    if (change === "CreateOnly" || entry === fixture.job || (change === "Dropped" && disturbed.has(entry))) continue;
    // It may have lost its mark or its record, or a late repair may have brought it back.
    if (change === "Pruned" && (disturbed.has(entry) || recordsLost)) continue;
    const version = change === "Same" || change === "Dropped" ? oldVersion : newVersion;
    const wanted = ["Marked", "Pruned", "Overridden"].includes(change) ? undefined : at(version);
    if (payload(live) !== payload(wanted))
      yield `final state: ${ref.kind} ${ref.name} (${change}) holds ${payload(live)}, not ${payload(wanted)}`;
  }
}

/** These hold in whichever direction the cluster moves. */
export const commonChecks = [needlessWrites, delegation, oneWriter, backOff];

export function violationsIn(evidence: Evidence): string[] {
  const checks = [order, acceptance, completion, deletion, nothingLost, differences, ...commonChecks];
  return checks.flatMap((check) => [...check(evidence)]);
}
