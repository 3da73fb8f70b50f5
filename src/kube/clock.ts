// Delays and ages are measured on the monotonic clock, since the wall clock may be set back or forward at any time.

/** A smaller difference between the clocks is not followed, so that a time which is shown twice reads the same. */
const smallestStepMs = 2_000;
let stepMs = 0;

/** Milliseconds since 1970, as the wall clock would read had it never been set since this process began. */
export function monotonicNow(): number {
  return Math.round(performance.timeOrigin + performance.now());
}

/** What the wall clock, as it is now set, reads at a monotonic time. */
export function toWallTime(monotonic: number): number {
  const difference = Date.now() - monotonicNow();
  if (Math.abs(difference - stepMs) > smallestStepMs) stepMs = difference;
  return monotonic + stepMs;
}

/** For a time that was stored. One that lies ahead was stored before the clock was set back, and counts as now. */
export function fromWallTime(wall: number): number {
  return Math.min(wall - toWallTime(0), monotonicNow());
}
