// Decides what one reconcile does. It makes no request and changes no state.
import type { HistoryEntry } from "../api/cluster-version.ts";
import { enabledCapabilities } from "../desired/cluster.ts";
import type { SelectedRelease } from "../desired/selection.ts";
import { type DesiredState, desiredStateOf } from "../desired/state.ts";
import { isDataLossWaived } from "../updates/check-update.ts";
import { type ClusterState, historyOf } from "../updates/cluster-state.ts";
import { isSameEntry, isValuesChange, modeOf, rolloutIdOf } from "../updates/history.ts";
import { releaseInSpec } from "../updates/requested-release.ts";
import { undoneByRollback } from "../updates/rollback.ts";
import { accept, type Acceptance } from "./acceptance/accept.ts";
import { decideAutoRollback } from "./acceptance/auto-rollback.ts";
import type { ImageRequest } from "./acceptance/image-check.ts";
import { decidePreflight } from "./acceptance/preflight-condition.ts";
import type { PreflightRequest } from "./acceptance/preflight.ts";
import { withLastGraph } from "./available-updates.ts";
import type { WantedPods } from "./pod-symptoms.ts";
import type { WantedReleases } from "./releases/resolver.ts";
import { selectAccepted, type Selection } from "./releases/select.ts";
import type { ClusterSnapshot, Snapshot } from "./snapshot.ts";
import { decideStatus, keepStatus, type StatusDecision, type Unrecorded } from "./status/decide.ts";
import { wantedPods } from "./status/obstacles.ts";
import { withSurvey } from "./status/records.ts";
import { decideValues, withValuesChange } from "./values/decide.ts";
import type { WantedValues } from "./values/values.ts";

export type Decision = StatusDecision & {
  /** For the rollout. Without it, the rollout keeps the desired state that it has. */
  desired?: DesiredState;
  /** Undefined while the cluster is unknown. What is loaded or being checked then stays. */
  releases?: WantedReleases;
  /** The dry runs that a requested update waits for. */
  check?: PreflightRequest;
  /** The images that a requested update needs. */
  images?: ImageRequest;
  values?: WantedValues;
  pods?: WantedPods;
};

export function decide(read: Snapshot): Decision {
  if (read.cluster === "Unread") return keepStatus(read);
  if (read.cluster === "Missing") return { status: { type: "None" } };
  const snapshot = { ...read, cluster: withLastGraph(withSurvey(read.cluster, read.rollout), read.updates) };
  const { cluster, rollout } = snapshot;

  // 1. Answer the request, or roll back. The newest entry of `history` is then the accepted release.
  const { acceptance: answer, ...autoRollback } = decideAutoRollback(snapshot, accept(snapshot));
  const acceptance = { ...answer, history: withValuesChange(snapshot, answer) };
  const preflight = decidePreflight(snapshot);
  const { history, accepted } = acceptance;

  // 2. Select the manifests of that release, once it has loaded, and answer any change of its values.
  const loaded = accepted.state === "Loaded" ? accepted.loaded : undefined;
  const selection = loaded && selectAccepted(snapshot, history, loaded.release);
  const final = selection?.isFinal ? selection : undefined;
  const selected = final?.resolved ?? final?.selected;
  const values = decideValues(snapshot, acceptance, final);

  // 3. Apply only what the status already shows (invariant 7). A release that is accepted now waits for the next reconcile.
  const unrecorded = findUnrecorded(cluster, history, final);
  const desired =
    final?.resolved && unrecorded === "Nothing" ? desiredState(snapshot, final.resolved, final, acceptance) : undefined;

  // 4. Decide what the status says, and which releases are needed.
  const status = decideStatus(snapshot, {
    acceptance,
    autoRollback,
    preflight: preflight.condition,
    selected,
    unrecorded,
    desired,
    values,
  });
  const isRolloutBusy = !rollout || rollout.isBusy || rollout.desired.selected !== selected;
  const releases: WantedReleases = {
    clusterVersion: cluster.clusterVersion,
    load: [...acceptance.load, ...preflight.load, ...(selection?.load ?? [])],
    keep: selection?.keep ?? [],
    running: selection?.resolved ?? selection?.selected,
    store: desired || accepted.state === "Failed" ? { accepted: loaded, isRolloutBusy } : undefined,
    abandoned: final?.abandoned,
  };
  const wantedValues = {
    needs: [...values.needs, ...(preflight.values ? [preflight.values] : [])],
    check: values.check,
    generation: cluster.clusterVersion.metadata.generation,
  };
  return {
    ...status,
    desired,
    releases,
    check: acceptance.check ?? preflight.check,
    images: acceptance.images ?? preflight.images,
    values: wantedValues,
    pods: wantedPods(snapshot),
  };
}

function findUnrecorded(cluster: ClusterState, [head]: HistoryEntry[], selection: Selection | undefined): Unrecorded {
  if (head && !isSameEntry(head, historyOf(cluster)[0])) return "Release";
  const recorded = enabledCapabilities(cluster);
  return selection?.selected.capabilities.enabled.some((name) => !recorded.includes(name)) ? "Capabilities" : "Nothing";
}

function desiredState(
  { cluster, own, now }: ClusterSnapshot,
  selected: SelectedRelease,
  { earlier, altered }: Selection,
  { mayGoBack }: Acceptance,
): DesiredState {
  const history = historyOf(cluster);
  const rollout = { mode: modeOf(history), rolloutId: rolloutIdOf(history), undone: undoneByRollback(history) };
  const desired = desiredStateOf(cluster, selected, rollout, now);
  const { image } = selected.release;
  const request = releaseInSpec(cluster.clusterVersion, own);
  // The rollout checks again before each deletion, so the waiver or `force` must still be there.
  const isWaived = isDataLossWaived(cluster, selected.release) || (request?.image === image && request.force);
  // Either stays behind after its update, and is no consent to what a later change of values would destroy.
  const dataLossWaived = isWaived && !isValuesChange(history);
  return { ...desired, earlier, altered, settings: { ...desired.settings, dataLossWaived, mayGoBack } };
}
