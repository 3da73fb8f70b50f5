const checkMs = 2_000;
const idleShare = 0.02;
const growthBytes = 6 * 2 ** 20;

/**
 * V8 returns memory only while a program allocates, so an idle operator would keep its peak heap for days. This forces
 * one collection when the process has grown and is idle. V8's own figures would leave out the shared buffers of releases.
 */
export function shrinkHeapWhenIdle(signal: AbortSignal): void {
  let shrunkTo = 0;
  let usage = performance.eventLoopUtilization();
  const check = async (): Promise<void> => {
    const idle = performance.eventLoopUtilization(usage).utilization < idleShare;
    usage = performance.eventLoopUtilization();
    const size = process.memoryUsage.rss();
    // Some memory is returned only after the collection has ended.
    shrunkTo = Math.min(shrunkTo, size);
    if (!idle || size < shrunkTo + growthBytes) return;
    await collect();
    shrunkTo = process.memoryUsage.rss();
  };
  const timer = setInterval(() => void check().catch(() => clearInterval(timer)), checkMs).unref();
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** On Node 20 only the inspector can ask for a collection that also shrinks the heap. The session opens no port. */
async function collect(): Promise<void> {
  const session = new (await import("node:inspector/promises")).Session();
  session.connect();
  try {
    await session.post("HeapProfiler.collectGarbage");
  } finally {
    session.disconnect();
  }
}
