/**
 * A failure that concerns one object and has been reported on it. The key is logged, counted and retried with the
 * backoff of `cause`, but counts as having succeeded, so that one tenant does not hold back the platform's update.
 */
export class ObjectFailure extends Error {}
