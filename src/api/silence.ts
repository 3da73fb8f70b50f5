/**
 * Returns a function that gives the milliseconds since this call. It takes the larger of two clocks, because the
 * monotonic one stops while a laptop sleeps, and the wall clock can be set back.
 */
export function startTimer(): () => number {
  const [wall, monotonic] = [Date.now(), performance.now()];
  return () => Math.max(Date.now() - wall, performance.now() - monotonic);
}

/** After this long without an answer, a view is stale. It leaves time to show that within five seconds. */
export const maxSilenceMs = 3_000;
