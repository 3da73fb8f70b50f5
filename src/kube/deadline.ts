import { setMaxListeners } from "node:events";

export interface Deadline {
  signal: AbortSignal;
  abort: (reason: Error) => void;
  /** Restarts the timer, optionally with another duration. */
  extend: (ms?: number) => void;
  /** Stops the timer until `extend` is called. */
  pause: () => void;
  /** Stops the timer and unsubscribes from the parent signal. */
  release: () => void;
}

/**
 * A signal that aborts with its parent, or after `ms`. Its timer keeps the process alive, which a dead socket does not.
 * `AbortSignal.any` is not used because on Node 20 it can lose an `AbortSignal.timeout` to the garbage collector.
 */
export function startDeadline(ms: number, parent: AbortSignal | undefined, message = "timed out after"): Deadline {
  const controller = new AbortController();
  // Any number of requests may share one deadline.
  setMaxListeners(0, controller.signal);
  const onParentAbort = (): void => controller.abort(parent?.reason);
  const start = (after: number): NodeJS.Timeout =>
    setTimeout(() => controller.abort(new Error(`${message} ${after / 1000} s`)), after);
  let timer = start(ms);
  const release = (): void => {
    clearTimeout(timer);
    parent?.removeEventListener("abort", onParentAbort);
  };
  controller.signal.addEventListener("abort", release);
  if (parent?.aborted) onParentAbort();
  else parent?.addEventListener("abort", onParentAbort);
  const extend = (after = ms): void => {
    clearTimeout(timer);
    timer = start(after);
  };
  const pause = (): void => clearTimeout(timer);
  return { signal: controller.signal, abort: (reason) => controller.abort(reason), extend, pause, release };
}
