// The components that a rollout takes over from Helm.
import type { HelmComponent } from "../api/release-state.ts";
import { hookKeys } from "../release/format/hooks.ts";
import type { Manifest } from "../release/format/release.ts";
import { keptFieldsIn } from "./settings.ts";
import type { DesiredState } from "./state.ts";

/** The manifests of the new components for which this rollout has no finding on record. */
export function unsurveyedManifests({ selected, mode, rolloutId, installed, fromHelm }: DesiredState): Manifest[] {
  const mayBeCharts =
    selected.release.policy.orderedInstall ||
    selected.manifests.some(({ annotations }) => hookKeys.phases in annotations);
  if (mode === "Reconciling" || !mayBeCharts || (!installed && mode !== "Installing")) return [];
  const known = new Set([
    ...(installed ?? []),
    ...fromHelm.filter(({ rollout }) => rollout === rolloutId).map(({ component }) => component),
  ]);
  return selected.manifests.filter(
    (manifest) => manifest.component && !known.has(manifest.component) && !manifest.delete,
  );
}

export function withHelm(desired: DesiredState, fromHelm: readonly HelmComponent[]): DesiredState {
  return { ...desired, fromHelm, settings: { ...desired.settings, keptFields: keptFieldsIn(fromHelm) } };
}

/** Which hooks a new component runs. If Helm has installed the same version of it, nothing happens that calls for one. */
export function hooksOfNew(
  component: string | undefined,
  { fromHelm = [], rolloutId }: Partial<Pick<DesiredState, "fromHelm" | "rolloutId">>,
): "install" | "upgrade" | undefined {
  const found = fromHelm.filter((one) => one.component === component && one.rollout === rolloutId);
  if (found.length === 0) return "install";
  return (["install", "upgrade"] as const).find((event) => found.some(({ hooks }) => hooks === event));
}
