import type { RolloutSnapshot } from "../rollout/snapshot.ts";
import type { ClusterState } from "../updates/cluster-state.ts";
import type { OwnRelease } from "../updates/requested-release.ts";
import type { ImageResult } from "./acceptance/image-check.ts";
import type { PreflightResult } from "./acceptance/preflight.ts";
import type { UpdatesSnapshot } from "./available-updates.ts";
import type { PodStates, StalledPods } from "./pod-symptoms.ts";
import type { ReleasesSnapshot } from "./releases/resolver.ts";
import type { NewProblem } from "./status/problems.ts";
import type { ValuesSnapshot } from "./values/snapshot.ts";

/** Everything that one reconcile decides on, at one instant. */
export type Snapshot = {
  now: number;
  /** `Unread` until every input has been listed. `Missing` until this process has seen a ClusterVersion. */
  cluster: ClusterState | "Unread" | "Missing";
  own: OwnRelease;
  enableAutoUpdate: boolean;
  /** Whether every watch of an input is fresh. */
  isFresh: boolean;
  /** Set if any watch has been stale for long enough to report it. */
  notObserved: NewProblem | undefined;
  /** Identifies the current specs of ClusterVersion and ReleaseState, and those that the rollout was last given. */
  specs: { current: string; handedOver: string | undefined };
  rollout: RolloutSnapshot | undefined;
  /** When the rollout's report next changes through time alone. */
  reportChangesAt: number;
  pods: PodStates;
  stalledPods: StalledPods;
  releases: ReleasesSnapshot;
  /** What is wrong with the stored releases, the config and the copy of the spec. */
  storage: { problems: readonly NewProblem[]; isChecked: boolean };
  preflight: PreflightResult | undefined;
  images?: ImageResult;
  values: ValuesSnapshot;
  updates: UpdatesSnapshot;
};

export type ClusterSnapshot = Omit<Snapshot, "cluster"> & { cluster: ClusterState };
