import { ApiError, hasCode, isNotServed } from "../../kube/errors.ts";
import { isRbacDenial } from "../permissions.ts";

/** A mistake in the operator's code, which would fail for every object. */
export class UsageError extends Error {}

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

/** An error, and those that it wraps. */
export function errorsIn(error: unknown): unknown[] {
  const found = new Set([error]);
  for (const each of found) {
    if (each instanceof Error && each.cause !== undefined) found.add(each.cause);
    if (each instanceof AggregateError) for (const part of each.errors) found.add(part);
  }
  return [...found];
}

/** Whether the operator's code, RBAC or CRDs are at fault, so that this version must not pass an update. */
export function isOperatorFault(error: unknown): boolean {
  return errorsIn(error).some(
    (each) => each instanceof UsageError || isRbacDenial(each) || isNotServed(each) || hasCode(each, 401),
  );
}

export function apiErrorsIn(error: unknown): ApiError[] {
  return errorsIn(error).filter((each) => each instanceof ApiError);
}
