// What an administrator has told Keelson to leave alone.
import { exemptedObject } from "../api/exemptions.ts";
import { unexpired } from "../api/expiry.ts";
import { objectKey } from "../api/object.ts";
import type { ObjectChange, Suspension } from "../api/release-state.ts";
import { activeSuspensions, suspendedReason, suspensionOf } from "../api/suspensions.ts";
import type { ClusterFacts } from "./state.ts";

export type SuspensionView = Suspension & {
  /** Whether the operator has taken it in. */
  confirmed: boolean;
  /** What has drifted, and is repaired when the suspension ends. */
  drift: (ObjectChange & { object: string })[];
};

export type ExemptionView = { object: string; fields: string[]; keep?: boolean; until?: string };

export function suspensionsOf({ releaseState, verdicts, snapshot }: ClusterFacts): SuspensionView[] {
  const active = activeSuspensions(releaseState?.spec ?? {}, snapshot.takenAt);
  return active.map((suspension) => ({
    ...suspension,
    confirmed: releaseState?.status.suspensions?.some(({ component }) => component === suspension.component) ?? false,
    drift: verdicts
      .filter(({ reason, component }) => reason === suspendedReason && suspensionOf(active, component) === suspension)
      .flatMap(({ object, drift }) => (drift ? [{ object: objectKey(object), ...drift }] : [])),
  }));
}

export function exemptionsOf({ releaseState, snapshot }: ClusterFacts): ExemptionView[] {
  return unexpired(releaseState?.spec.exemptions, snapshot.takenAt).map((exemption) => {
    const { fields, keep, until } = exemption;
    return { object: exemptedObject(exemption), fields, keep, until };
  });
}
