import { groupOf, type ObjectRef } from "../api/object.ts";
import type { Exemption, ReleaseStateSpec, Retry } from "../api/release-state.ts";
import { ignoredFields } from "../release/annotations.ts";
import type { Environment } from "../release/inject.ts";
import type { Manifest } from "../release/release.ts";
import type { Plan } from "./plan.ts";

/** What the cluster and its administrators put into a rollout. It may change at any time. */
export type Settings = {
  environment: Environment;
  exemptions: readonly Exemption[];
  pause: Pick<NonNullable<ReleaseStateSpec["pause"]>, "beforeRunLevel"> | undefined;
  /** The keys of workloads to hold at no replicas. */
  parked: readonly string[];
  retries: readonly Retry[];
  /** Whether the update under way may destroy data. */
  dataLossWaived: boolean;
};

export function exemptionNames({ group = "", kind, namespace, name }: Exemption, ref: ObjectRef): boolean {
  return (
    name === ref.name && kind === ref.kind && group === groupOf(ref) && (!ref.namespace || namespace === ref.namespace)
  );
}

export function exemptFields(exemptions: readonly Exemption[], ref: ObjectRef): string[] {
  return exemptions.filter((exemption) => exemptionNames(exemption, ref)).flatMap(({ fields }) => fields);
}

/** The fields that an administrator, or the manifest itself, leaves to others. */
export function exemptOrIgnoredFields(exemptions: readonly Exemption[], { ref, annotations }: Manifest): string[] {
  return [...new Set([...exemptFields(exemptions, ref), ...ignoredFields(annotations)])];
}

export function isKept({ exemptions }: Settings, ref: ObjectRef): boolean {
  return exemptions.some((exemption) => exemption.keep === true && exemptionNames(exemption, ref));
}

/**
 * The stage that a pause keeps closed. That is the first one ahead of the run level asked for, or of the nearest above it
 * where the release has no such level. Failing both it is the next, since a pause must not be missed.
 */
export function pausedStage({ mode, stages }: Plan, pause: Settings["pause"], reached: number): number {
  if (!pause || mode !== "Updating") return Infinity;
  // Levels are not sorted: a release's own folder, with high ones, comes before the rest.
  const levels = stages.map((chains) => Number(chains[0]?.steps[0]?.manifest.runLevel));
  const nearest = Math.min(...levels.filter((level) => level >= Number(pause.beforeRunLevel || NaN)));
  const stage = levels.indexOf(nearest, reached + 1);
  return stage >= 0 ? stage : reached + 1;
}
