import { unexpired } from "./expiry.ts";
import type { ReleaseStateSpec, Suspension } from "./release-state.ts";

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
