// Whether the cluster can go back, and why not. The operator, the commands and the diagnosis share this. Pure.
import type { HistoryEntry } from "../api/cluster-version.ts";
import type { PointOfNoReturn, ReleaseStateStatus, RollbackRecord } from "../api/release-state.ts";
import { shellWord } from "../api/text.ts";
import { minorOf, parseVersion } from "../api/versions.ts";
import { pointsIn } from "../release/format/point-of-no-return.ts";
import type { Release } from "../release/format/release.ts";
import { byRelease, isAmong, isCompleted, isSameRelease, type ReleaseName } from "./history.ts";
import { isRollback, rollbackTarget } from "./rollback.ts";
import { isRecordOf, recordOf, releaseEntries } from "./rollback-records.ts";

/** The name of the precondition. */
export const pointOfNoReturnCheck = "PointOfNoReturn";

export type RollbackFacts = {
  history: readonly HistoryEntry[];
  /** ReleaseState's. */
  status: Pick<ReleaseStateStatus, "stored" | "rollbacks"> | undefined;
  /** Any that are at hand. They stand in for records that are missing. */
  releases?: readonly Release[];
};

/** `version` is that of the release that marks it. */
export type PassedPoint = PointOfNoReturn & { version: string };

/** What a move to an earlier release would undo. */
export type WayBack = {
  isRollback: boolean;
  /** Whether the releases' policies waive the rules on versions. Undefined if no policy is known. */
  isAllowed: boolean | undefined;
  passed: PassedPoint[];
  /** The releases that may have had points of no return, for all that is known. */
  unknown: HistoryEntry[];
};

export type RollbackRefusal =
  | "Installing"
  | "AlreadyRolledBack"
  | "NoEarlierRelease"
  | "NotStored"
  | "OperatorTooOld"
  | "ClusterVersionRollback"
  | "PointOfNoReturn";

export type RollbackCheck =
  | { possible: true; target: HistoryEntry }
  | { possible: false; target: HistoryEntry; reason: "UnderWay"; message: string }
  | { possible: false; target?: HistoryEntry; reason: RollbackRefusal; message: string };

function isOlder(a: ReleaseName, b: ReleaseName | undefined): boolean {
  const other = parseVersion(b?.version);
  return other !== undefined && parseVersion(a.version)?.compare(other) === -1;
}

/** The entries that a move to `target` undoes: those since the rollback target, or else those with higher versions. */
export function entriesUndoneBy(history: readonly HistoryEntry[], target: ReleaseName): HistoryEntry[] {
  const previous = rollbackTarget(history);
  const entries = releaseEntries(history);
  if (!previous || !isSameRelease(previous, target))
    return isOlder(target, history[0]) ? entries.filter((entry) => isOlder(target, entry)) : [];
  const since = history.slice(0, history.indexOf(previous));
  return entries.filter((entry) => since.includes(entry) && !isSameRelease(entry, target));
}

export function wayBack({ history, status, releases = [] }: RollbackFacts, target: ReleaseName): WayBack {
  const records = status?.rollbacks ?? [];
  const loaded = (name: ReleaseName): Release | undefined => releases.find((one) => isSameRelease(one, name));
  const recordFor = (entry: HistoryEntry): RollbackRecord | undefined => {
    const release = loaded(entry);
    return records.find((one) => isRecordOf(one, entry)) ?? (release && recordOf(release, entry, "Unknown"));
  };
  const entries = entriesUndoneBy(history, target);
  const undone = entries.flatMap((entry) => recordFor(entry) ?? []);
  const [release, record] = [loaded(target), records.find((one) => isSameRelease(one, target))];
  const ofTarget = release?.policy.allowsRollback ?? record?.allowsRollback;
  const policies = [ofTarget ?? [], undone.map(({ allowsRollback }) => allowsRollback)].flat();
  const isAllowed = policies.length > 0 ? policies.every(Boolean) : undefined;

  // A release can live with a manifest that it has itself.
  const own = new Set((release ? pointsIn(release.manifests) : (record?.points ?? [])).map(({ id }) => id));
  const passed = undone.flatMap(({ version, points }) =>
    points.filter(({ id, state }) => state !== "Ahead" && !own.has(id)).map((point) => ({ ...point, version })),
  );
  const isToTarget = isSameRelease(rollbackTarget(history), target);
  // Any other way back is left to upstream's rule, which needs no stored release.
  const unknown = isToTarget && isAllowed !== false ? entries.filter((entry) => !recordFor(entry)) : [];
  return { isRollback: isToTarget, isAllowed, passed: passed.toReversed(), unknown };
}

function describePoint({ version, object, reason, state }: PassedPoint): string {
  const verb = state === "Passed" ? "has passed" : "may have passed";
  return `${version} ${verb} its point of no return, ${object}: ${reason}`;
}

/** Why a point of no return forbids the way back, if one does. */
export function describeNoReturn({ passed, unknown }: Pick<WayBack, "passed" | "unknown">): string | undefined {
  const [[point], [entry]] = [passed, unknown];
  // A release that was applied twice has passed its points twice.
  const more = new Set(passed.map(({ id }) => id)).size - 1;
  if (point) return describePoint(point) + (more > 0 ? ` (and ${more} more)` : "");
  return entry && `there is no record of whether ${entry.version} has passed a point of no return`;
}

/** Upstream goes back only to the previous entry of the history, and only within a minor version. */
export function isWithinUpstreamRule(
  history: readonly HistoryEntry[],
  current: ReleaseName | undefined,
  { version }: ReleaseName,
): boolean {
  const previous = history.find((entry) => !isSameRelease(entry, current));
  return previous?.version === version && minorOf(version) === minorOf(current?.version);
}

/** `--to-image` would resolve a tag, and so request another image than the history's. */
export function requestCommand({ version = "", image }: ReleaseName): string {
  return `keelson update ${image.includes("@") ? `--to-image ${shellWord(image)}` : `--to ${shellWord(version)}`}`;
}

/** Whether `keelson rollback` would be accepted now with these waivers. Only the check for data loss is left out. */
export function checkRollback(facts: RollbackFacts, waived: readonly string[] = []): RollbackCheck {
  const { history, status } = facts;
  const [[head], target] = [byRelease(history), rollbackTarget(history)];
  const refuse = (reason: RollbackRefusal, message: string) => ({ possible: false, target, reason, message }) as const;
  if (!head || !history.some(isCompleted))
    return refuse("Installing", "the install has not completed, so there is no release to go back to");
  if (isRollback(history) && !isCompleted(head))
    return { possible: false, target: head, reason: "UnderWay", message: `a rollback to ${head.version} is under way` };
  const request = target && requestCommand(target);
  // Someone else, or the operator, may have been quicker. Going back twice must be asked for by name.
  if (isRollback(history)) {
    const further = target ? `. To go back further, to ${target.version}: ${request}` : "";
    return refuse("AlreadyRolledBack", `the cluster has already been rolled back to ${head.version}${further}`);
  }
  if (!target) return refuse("NoEarlierRelease", `there is no completed release before ${head.version} to go back to`);
  if (!isAmong(target, status?.stored ?? []))
    return refuse("NotStored", `the cluster has no stored copy of ${target.version}. To pull it again: ${request}`);

  const back = wayBack(facts, target);
  const breaksRule = !back.isAllowed && isOlder(target, head) && !isWithinUpstreamRule(history, head, target);
  if (breaksRule && !waived.includes("ClusterVersionRollback")) {
    const rule = "goes back only to the previous release, within the same minor version";
    return refuse("ClusterVersionRollback", `a release that is not known to come from "keelson release build" ${rule}`);
  }
  const noReturn = !waived.includes(pointOfNoReturnCheck) && describeNoReturn(back);
  return noReturn ? refuse(pointOfNoReturnCheck, noReturn) : { possible: true, target };
}

/** For a failing update: the way back, or the point of no return that closes it. */
export function rollbackAdvice(facts: RollbackFacts): string | undefined {
  // A rollback would not undo a change of values, but the update before it.
  if (isCompleted(byRelease(facts.history)[0])) return undefined;
  const check = checkRollback(facts);
  if (check.possible) return `To go back to ${check.target.version}: keelson rollback`;
  return check.reason === pointOfNoReturnCheck ? `A rollback would be refused: ${check.message}` : undefined;
}
