import { type ClusterOperatorStatus, operatorStatusOf } from "../api/cluster-operator.ts";
import { type ClusterVersion, type HistoryEntry, parseClusterVersion } from "../api/cluster-version.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../api/kinds.ts";
import { problemOf } from "../api/lease.ts";
import type { KubeObject } from "../api/object.ts";
import { type Mode, notObservedReason, parseReleaseState, type ReleaseState } from "../api/release-state.ts";
import { messageOf, truncate } from "../api/text.ts";
import { modeOf } from "../updates/history.ts";
import { type NotRunning, checkLease, leaseDoubt, leaseRefIn } from "./lease.ts";
import { type ModeTraits, modeTraits } from "./modes.ts";
import { findObject, objectsOf, type Snapshot } from "./snapshot.ts";

type Problem = { reason: string; message: string; since?: string };

export type Operator = { name: string; object: KubeObject; status: ClusterOperatorStatus };

/** A snapshot's objects, parsed. One that does not parse is left out, and named in `gaps`. */
export type ParsedSnapshot = ModeTraits & {
  snapshot: Snapshot;
  clusterVersion: ClusterVersion | undefined;
  releaseState: ReleaseState | undefined;
  history: HistoryEntry[];
  /** The release that is being applied or kept. */
  version: string | undefined;
  mode: Mode;
  /** Keelson's report, if it is about that release. */
  report: ReleaseState["status"]["rollout"];
  operators: Operator[];
  /** Set when no process holds the lease. */
  notRunning: NotRunning | undefined;
  /** Keelson's own problems, from ReleaseState and from its lease. */
  problems: Problem[];
  gaps: string[];
};

export function parseSnapshot(snapshot: Snapshot): ParsedSnapshot {
  const gaps = [...snapshot.gaps, leaseDoubt(snapshot) ?? []].flat();
  function read<T>(object: KubeObject | undefined, parse: (object: KubeObject) => T): T | undefined {
    try {
      return object && parse(object);
    } catch (error) {
      gaps.push(truncate(messageOf(error), 300));
      return undefined;
    }
  }
  const clusterVersion = read(findObject(snapshot, clusterVersionRef), parseClusterVersion);
  const releaseState = read(findObject(snapshot, releaseStateRef), parseReleaseState);
  const operators = objectsOf(snapshot, kinds.clusterOperator)
    .flatMap((object) => {
      const status = read(object, operatorStatusOf);
      return status ? [{ name: object.metadata.name, object, status }] : [];
    })
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const history = clusterVersion?.status.history ?? releaseState?.status.history ?? [];
  const release = history[0] ?? clusterVersion?.status.desired;
  const rollout = releaseState?.status.rollout;
  const report = rollout?.image === release?.image && rollout?.version === release?.version ? rollout : undefined;
  const mode = report?.mode ?? (release ? modeOf(history) : "Reconciling");
  const notRunning = clusterVersion || releaseState ? checkLease(snapshot) : undefined;
  const published = releaseState?.status.problems ?? [];
  const message = notRunning ? undefined : problemOf(findObject(snapshot, leaseRefIn(snapshot)));
  const isOnlyOnLease = message !== undefined && !published.some(({ reason }) => reason === notObservedReason);
  return {
    problems: isOnlyOnLease ? [{ reason: notObservedReason, message }, ...published] : published,
    snapshot,
    clusterVersion,
    releaseState,
    history,
    version: release?.version,
    mode,
    ...modeTraits[mode],
    report,
    operators,
    notRunning,
    gaps,
  };
}
