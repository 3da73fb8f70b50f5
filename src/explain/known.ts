import { type ClusterOperatorStatus, operatorStatusOf } from "../api/cluster-operator.ts";
import { type ClusterVersion, type HistoryEntry, parseClusterVersion } from "../api/cluster-version.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../api/kinds.ts";
import { problemOf } from "../api/lease.ts";
import type { KubeObject } from "../api/object.ts";
import {
  type Mode,
  notObservedReason,
  parseReleaseState,
  type ReleaseState,
  type RolloutReport,
} from "../api/release-state.ts";
import { messageOf, truncate } from "../api/text.ts";
import { modeOf } from "../updates/history.ts";
import { type Absence, absenceOf, leaseRefOf } from "./leader.ts";
import { findObject, objectsOf, type Snapshot } from "./snapshot.ts";

type Problem = { reason: string; message: string; since?: string };

export type Operator = { name: string; object: KubeObject; status: ClusterOperatorStatus };

/** A snapshot, validated. */
export type Known = {
  snapshot: Snapshot;
  clusterVersion: ClusterVersion | undefined;
  state: ReleaseState | undefined;
  history: HistoryEntry[];
  /** The release that is being applied or kept. */
  version: string | undefined;
  mode: Mode;
  /** Keelson's report, if it is on that release. */
  report: RolloutReport | undefined;
  operators: Operator[];
  absence: Absence | undefined;
  /** The operator's own, from its status and its lease. */
  problems: Problem[];
  gaps: string[];
};

export function readSnapshot(snapshot: Snapshot): Known {
  const gaps = [...snapshot.gaps];
  function read<T>(object: KubeObject | undefined, parse: (object: KubeObject) => T): T | undefined {
    try {
      return object && parse(object);
    } catch (error) {
      gaps.push(truncate(messageOf(error), 300));
      return undefined;
    }
  }
  const clusterVersion = read(findObject(snapshot, clusterVersionRef), parseClusterVersion);
  const state = read(findObject(snapshot, releaseStateRef), parseReleaseState);
  const operators = objectsOf(snapshot, kinds.clusterOperator)
    .flatMap((object) => {
      const status = read(object, operatorStatusOf);
      return status ? [{ name: object.metadata.name, object, status }] : [];
    })
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const history = clusterVersion?.status.history ?? state?.status.history ?? [];
  const release = history[0] ?? clusterVersion?.status.desired;
  const rollout = state?.status.rollout;
  const report = rollout?.image === release?.image && rollout?.version === release?.version ? rollout : undefined;
  const mode = report?.mode ?? (release ? modeOf(history) : "Reconciling");
  const absence = clusterVersion || state ? absenceOf(snapshot) : undefined;
  const stated = state?.status.problems ?? [];
  const message = absence
    ? undefined
    : problemOf(findObject(snapshot, leaseRefOf(findObject(snapshot, releaseStateRef))));
  const isNews = message !== undefined && !stated.some(({ reason }) => reason === notObservedReason);
  return {
    problems: isNews ? [{ reason: notObservedReason, message }, ...stated] : stated,
    snapshot,
    clusterVersion,
    state,
    history,
    version: release?.version,
    mode,
    report,
    operators,
    absence,
    gaps,
  };
}
