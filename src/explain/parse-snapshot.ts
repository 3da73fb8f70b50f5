import * as z from "zod";
import { type ClusterOperatorStatus, clusterOperatorStatusSchema, operatorStatusOf } from "../api/cluster-operator.ts";
import {
  type ClusterVersion,
  clusterVersionSchema,
  type HistoryEntry,
  parseClusterVersion,
} from "../api/cluster-version.ts";
import type { JsonObject } from "../api/json.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../api/kinds.ts";
import { problemOf } from "../api/lease.ts";
import type { KubeObject } from "../api/object.ts";
import { notObservedReason, parseReleaseState, type ReleaseState, releaseStateSchema } from "../api/release-state.ts";
import type { Mode } from "../api/rollout-report.ts";
import { messageOf, truncate } from "../api/text.ts";
import { modeOf } from "../updates/history.ts";
import { type NotRunning, checkLease, leaseDoubt, leaseRefIn } from "./lease.ts";
import { type ModeTraits, modeTraits } from "./modes.ts";
import { repair } from "./repair.ts";
import { findObject, objectsOf, type Snapshot } from "./snapshot.ts";
import { listed } from "./text.ts";

const operatorSchema = z.object({ status: clusterOperatorStatusSchema.optional() });

type Problem = { reason: string; message: string; since?: string };

export type Operator = { name: string; object: KubeObject; status: ClusterOperatorStatus };

/** A snapshot's objects, parsed. A damaged field is left out, and named in `gaps` if the diagnosis depends on it. */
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
  function read<T>(
    object: KubeObject | undefined,
    schema: z.ZodType,
    parse: (object: KubeObject) => T,
    defaults?: JsonObject,
  ): T | undefined {
    if (!object) return undefined;
    try {
      return parse(object);
    } catch {
      // Nearly every object is sound, so only one that fails is checked again, for repair.
    }
    try {
      const { object: repaired, lost } = repair(schema, object, defaults);
      const parsed = parse(repaired);
      if (lost.length > 0) gaps.push(truncate(`${object.kind} ${object.metadata.name}: ${listed(lost)}`, 300));
      return parsed;
    } catch (error) {
      gaps.push(truncate(messageOf(error), 300));
      return undefined;
    }
  }
  const clusterVersion = read(findObject(snapshot, clusterVersionRef), clusterVersionSchema, parseClusterVersion);
  const defaults = { mode: modeOf(clusterVersion?.status.history ?? []) };
  const releaseState = read(findObject(snapshot, releaseStateRef), releaseStateSchema, parseReleaseState, defaults);
  const operators = objectsOf(snapshot, kinds.clusterOperator)
    .flatMap((object) => {
      const status = read(object, operatorSchema, operatorStatusOf);
      return status ? [{ name: object.metadata.name, object, status }] : [];
    })
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const history = clusterVersion?.status.history ?? releaseState?.status.history ?? [];
  const release = history[0] ?? clusterVersion?.status.desired;
  const rollout = releaseState?.status.rollout;
  const agrees = (field: "image" | "version"): boolean =>
    !rollout?.[field] || !release?.[field] || rollout[field] === release[field];
  const report = release && agrees("image") && agrees("version") ? rollout : undefined;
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
    version: release?.version || clusterVersion?.status.desired?.version,
    mode,
    ...modeTraits[mode],
    report,
    operators,
    notRunning,
    gaps,
  };
}
