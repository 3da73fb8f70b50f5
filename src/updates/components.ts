// Helm installs a chart once, and upgrades it from then on. The same holds for a component, whenever it joins the release.
import type { Mode, ReleaseStateStatus } from "../api/release-state.ts";

type Components = ReleaseStateStatus["components"];

/** The components on record or else, in a status that has none, those of its last report at rest. */
export function knownComponents({ components, rollout }: ReleaseStateStatus): Components {
  if (components || rollout?.mode !== "Reconciling") return components;
  const names = rollout.levels.flatMap((level) => level.components?.map(({ name }) => name) ?? []);
  return withComponents([], names, "");
}

/** The record is written just before the completion, so one of this very rollout does not count until then. */
export function installedBefore(components: Components, mode: Mode, rolloutId: string): string[] | undefined {
  return components?.filter(({ rollout }) => mode === "Reconciling" || rollout !== rolloutId).map(({ name }) => name);
}

/** The record once a plan with these components is complete. */
export function withComponents(components: Components, names: readonly string[], rolloutId: string): Components {
  return [...new Set(names)].filter(Boolean).map((name) => ({
    name,
    rollout: components ? (components.find((one) => one.name === name)?.rollout ?? rolloutId) : "",
  }));
}
