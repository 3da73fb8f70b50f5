// A takeover restarts no pod, and runs no Job again, unless the administrator names it in ReleaseState's `allowedRestarts`.
import { type ObjectRef, qualifiedName } from "./object.ts";

/** The reason of a verdict that waits for such consent. */
export const restartNotAllowed = "RestartNotAllowed";

/** One shell word for a workload or Job, such as `deployment/shop/web`. */
export function restartName(ref: ObjectRef): string {
  return `${ref.kind.toLowerCase()}/${qualifiedName(ref)}`;
}
