import { unexpired } from "./expiry.ts";
import type { ReleaseStateSpec, Suspension } from "./release-state.ts";
import type { ObjectDrift, ReportedVerdict } from "./rollout-report.ts";

/** The reason of a verdict, or of a condition, that waits for a suspension to end. */
export const suspendedReason = "Suspended";

export function activeSuspensions({ suspensions }: ReleaseStateSpec, now: number): Suspension[] {
  return unexpired(suspensions, now);
}

/** The suspension that covers a component. Only a suspension of everything covers `undefined`. */
export function suspensionOf(
  suspensions: readonly Suspension[],
  component: string | undefined,
): Suspension | undefined {
  return suspensions.find((one) => one.component === component) ?? suspensions.find((one) => !one.component);
}

export const isSuspended = ({ reason }: { reason: string }): boolean => reason === suspendedReason;

export const suspendedName = ({ component }: Suspension): string => component || "everything";

/** The drift that these suspensions keep from being repaired, and that none of `remaining` covers. */
export function driftUnder(
  verdicts: readonly ReportedVerdict[],
  suspensions: readonly Suspension[],
  remaining: readonly Suspension[] = [],
): ObjectDrift[] {
  return verdicts
    .filter(({ component }) => suspensionOf(suspensions, component) && !suspensionOf(remaining, component))
    .flatMap(({ object, drift }) => (drift ? [{ object, ...drift }] : []));
}

export function isAllSuspended(spec: ReleaseStateSpec, now: number): boolean {
  return suspensionOf(activeSuspensions(spec, now), undefined) !== undefined;
}
