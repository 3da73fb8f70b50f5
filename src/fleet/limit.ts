/** Runs `work` when its turn comes. */
export type Limit = <T>(work: () => Promise<T>) => Promise<T>;

/**
 * Runs at most `count` tasks at once, in the order given. With `patienceMs`, a task stops counting after that long if
 * the process is mostly idle, so that clusters which hang do not hold up the rest.
 */
export function createLimit(count: number, patienceMs?: number): Limit {
  const waiting: (() => void)[] = [];
  let free = count;
  return async (work) => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    let counts = true;
    const release = (): void => {
      if (!counts) return;
      counts = false;
      const next = waiting.shift();
      if (next) next();
      else free++;
    };
    const timer = patienceMs === undefined ? undefined : whenIdle(patienceMs, release);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      release();
    }
  };
}

/** The limit for reading clusters. */
export const readLimit = (): Limit => createLimit(64, 1_000);

/** Calls `onIdle` after each period in which the process mostly waited. */
function whenIdle(periodMs: number, onIdle: () => void): NodeJS.Timeout {
  let since = performance.eventLoopUtilization();
  return setInterval(() => {
    if (performance.eventLoopUtilization(since).utilization < 0.75) onIdle();
    since = performance.eventLoopUtilization();
  }, periodMs);
}
