// What an administrator has told Keelson to leave alone.
import { exemptedObject } from "../api/exemptions.ts";
import { unexpired } from "../api/expiry.ts";
import { sameJson } from "../api/json.ts";
import { objectKey } from "../api/object.ts";
import type { ReleaseState, ReleaseStateSpec, Suspension } from "../api/release-state.ts";
import type { ObjectChange, ReportedVerdict } from "../api/rollout-report.ts";
import { activeSuspensions, driftUnder } from "../api/suspensions.ts";
import { shellWord } from "../api/text.ts";
import type { ClusterFacts } from "./state.ts";

export type SuspensionView = Suspension & {
  /** Whether the operator has taken it in. */
  confirmed: boolean;
  /** What has drifted, and is repaired when the suspension ends. */
  drift: (ObjectChange & { object: string })[];
};

export type ExemptionView = { object: string; fields: string[]; keep?: boolean; until?: string };

export function suspensionsOf({ releaseState, verdicts, snapshot }: ClusterFacts): SuspensionView[] {
  return releaseState ? suspensionViews(releaseState, verdicts, snapshot.takenAt) : [];
}

export function suspensionViews(
  { spec, status }: ReleaseState,
  verdicts: ReportedVerdict[],
  now: number,
): SuspensionView[] {
  const active = activeSuspensions(spec, now);
  return active.map((suspension) => {
    // Under a suspension of everything, a component that has its own lists its drift itself.
    const narrower = suspension.component ? [] : active.filter(({ component }) => component);
    return {
      ...suspension,
      confirmed: status.suspensions?.some((one) => sameJson(one, suspension)) ?? false,
      drift: driftUnder(verdicts, [suspension], narrower).map((one) => ({ ...one, object: objectKey(one.object) })),
    };
  });
}

/** With no argument, the command would end a pause instead. */
export function resumeCommand({ component }: Suspension, { pause }: ReleaseStateSpec = {}): string {
  return `keelson resume${component ? ` ${shellWord(component)}` : pause ? " --suspensions" : ""}`;
}

export function exemptionsOf({ releaseState, snapshot }: ClusterFacts): ExemptionView[] {
  return unexpired(releaseState?.spec.exemptions, snapshot.takenAt).map((exemption) => {
    const { fields, keep, until } = exemption;
    return { object: exemptedObject(exemption), fields, keep, until };
  });
}
