import { setMaxListeners } from "node:events";

export interface Deadline {
  signal: AbortSignal;
  abort: (reason: Error) => void;
  /** Starts the time afresh, and may set another. */
  extend: (ms?: number) => void;
  /** Stops the clock and lets go of the parent signal. */
  release: () => void;
}

/**
 * A signal that fires with its parent, or after `ms`. It keeps the process alive until then, since a dead socket does not.
 * On Node 20, `AbortSignal.any` can lose an `AbortSignal.timeout` to the garbage collector.
 */
export function startDeadline(ms: number, parent: AbortSignal | undefined, complaint = "timed out after"): Deadline {
  const controller = new AbortController();
  // Any number of requests may share one deadline.
  setMaxListeners(0, controller.signal);
  const follow = (): void => controller.abort(parent?.reason);
  const start = (after: number): NodeJS.Timeout =>
    setTimeout(() => controller.abort(new Error(`${complaint} ${after / 1000} s`)), after);
  let timer = start(ms);
  const release = (): void => {
    clearTimeout(timer);
    parent?.removeEventListener("abort", follow);
  };
  controller.signal.addEventListener("abort", release);
  if (parent?.aborted) follow();
  else parent?.addEventListener("abort", follow);
  return {
    signal: controller.signal,
    abort: (reason) => controller.abort(reason),
    extend: (after = ms) => {
      clearTimeout(timer);
      timer = start(after);
    },
    release,
  };
}
