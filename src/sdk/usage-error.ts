/** A mistake in the operator's code, which would fail for every object. A reconciler does not blame the object for it. */
export class UsageError extends Error {}
