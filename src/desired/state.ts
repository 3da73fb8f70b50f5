import type { HistoryEntry, Override } from "../api/cluster-version.ts";
import { sameJson } from "../api/json.ts";
import type { HelmComponent, RollbackSurvey } from "../api/release-state.ts";
import type { Mode } from "../api/rollout-report.ts";
import { hookKeys } from "../release/format/hooks.ts";
import type { Manifest } from "../release/format/release.ts";
import type { Cluster } from "./cluster.ts";
import { installedBefore, knownComponents } from "./components.ts";
import type { SelectedRelease } from "./selection.ts";
import { type Settings, settingsOf } from "./settings.ts";

/** A release from before the one being applied. Objects behind a closed barrier are repaired to its manifests. */
export type EarlierRelease = {
  manifests: readonly Manifest[];
  /** Whether its rollout completed. */
  complete: boolean;
  /** Whether an abandoned update came between it and the release being applied. */
  overlaid?: boolean;
};

export type Rollback = {
  /** Unlike the rollout's ID, it outlasts a change of values. */
  id: string;
  /** Whether it leaves a release that had completed. */
  wasCompleted: boolean;
  /** When the first of the abandoned updates started. */
  abandonedSince: string;
  /** Without it, the plan takes everything to have been changed. */
  survey?: RollbackSurvey;
};

/** Everything that a rollout, or a preview of one, needs to know. */
export type DesiredState = {
  selected: SelectedRelease;
  mode: Mode;
  overrides: readonly Override[] | undefined;
  /** Identifies this install or update, so that hooks run once in each. */
  rolloutId: string;
  /** Set while the update is a rollback. */
  rollback?: Rollback;
  /** The components that were installed before this rollout. Undefined if there is no record. */
  installed: readonly string[] | undefined;
  /** In a change of values alone, the components that it alters. The others run no hooks. */
  altered?: readonly string[];
  /** The components that were taken over from Helm, in this rollout or an earlier one. */
  fromHelm: readonly HelmComponent[];
  /** Newest first. The list grows as releases are loaded. */
  earlier: readonly EarlierRelease[];
  settings: Settings;
};

/** Stands in for the ID of a rollout that has not been accepted yet. */
export const nextRolloutId = "next";

/** `undone` are the releases that the rollout undoes, newest first, if it is a rollback. */
export function desiredStateOf(
  cluster: Cluster,
  selected: SelectedRelease,
  { mode, rolloutId, undone = [] }: Pick<DesiredState, "mode" | "rolloutId"> & { undone?: readonly HistoryEntry[] },
  now: number,
): DesiredState {
  if (selected.release.declarations && !selected.valuesId)
    throw new Error(`the manifests of ${selected.release.version} have not been given their values`);
  return {
    selected,
    mode,
    rolloutId,
    rollback: rollbackOf(cluster, undone),
    overrides: cluster.clusterVersion.spec.overrides,
    installed: installedBefore(knownComponents(cluster.status), selected.manifests, mode, rolloutId),
    fromHelm: cluster.status.fromHelm ?? [],
    earlier: [],
    settings: settingsOf(cluster, now),
  };
}

function rollbackOf({ status }: Cluster, undone: readonly HistoryEntry[]): Rollback | undefined {
  if (!undone[0]) return undefined;
  const id = `${undone[0].version} ${undone[0].startedTime}`;
  const wasCompleted = undone.some(({ state }) => state === "Completed");
  const survey = status.rollbackSurvey?.id === id ? status.rollbackSurvey : undefined;
  return { id, wasCompleted, abandonedSince: (undone.at(-1) ?? undone[0]).startedTime, survey };
}

function isSameEarlier(a: readonly EarlierRelease[], b: readonly EarlierRelease[]): boolean {
  const [inA = [], inB = []] = [a, b].map((releases) => releases.flatMap(({ manifests }) => manifests));
  return a.length === b.length && inA.length === inB.length && inA.every((manifest, index) => manifest === inB[index]);
}

/** Which components are already installed changes the plan only for those that have hooks. */
function planInputs(desired: DesiredState): unknown[] {
  const { selected, mode, overrides, rolloutId, rollback, installed, altered, fromHelm } = desired;
  const withHooks = selected.manifests.filter(({ annotations }) => hookKeys.phases in annotations);
  const isNew = ({ component = "" }: Manifest) => (installed ? !installed.includes(component) : mode === "Installing");
  return [mode, overrides, rolloutId, rollback, withHooks.map(isNew), altered, fromHelm];
}

type Changes = { plan: boolean; earlier: boolean; settings: boolean };

/** Which parts of `after` the rollout must take in. */
export function changesBetween(before: DesiredState | undefined, after: DesiredState): Changes {
  return {
    plan: before?.selected !== after.selected || !sameJson(planInputs(before), planInputs(after)),
    earlier: !isSameEarlier(before?.earlier ?? [], after.earlier),
    settings: !sameJson(before?.settings, after.settings),
  };
}

/**
 * Which of the two is known to have completed its install or update, if either is. A process that starts at rest counts
 * too, because the one before it may have been killed just as it completed.
 */
export function completedOf<State extends Pick<DesiredState, "mode" | "rolloutId">>(
  before: State | undefined,
  after: State,
  isBeforeComplete: boolean,
): State | undefined {
  if (after.mode === "Reconciling") return before ?? after;
  return isBeforeComplete && before?.rolloutId !== after.rolloutId ? before : undefined;
}
