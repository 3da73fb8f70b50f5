import { hasCode, isNotServed } from "../../kube/errors.ts";
import { errorChain } from "../error-text.ts";
import { isRbacDenial } from "../permissions.ts";
import { UsageError } from "../usage-error.ts";

export function checkReason(reason: string): void {
  if (!/^[A-Za-z](?:[\w,:]{0,1022}\w)?$/.test(reason))
    throw new UsageError("a condition's reason must be one word in UpperCamelCase: put the sentence in its message");
}

/**
 * A failure that retrying cannot fix. The object gets the condition Stalled, and runs again when something changes.
 *
 * @example
 * if (wanted < current) throw new StalledError("CannotShrink", "a volume can only grow");
 */
export class StalledError extends Error {
  override name = "StalledError";
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    checkReason(reason);
    this.reason = reason;
  }
}

/** Whether the operator's code, RBAC or CRDs are at fault, so that this version must not pass an update. */
export function isOperatorFault(error: unknown): boolean {
  return errorChain(error).some(
    (each) => each instanceof UsageError || isRbacDenial(each) || isNotServed(each) || hasCode(each, 401),
  );
}
