import { setFlagsFromString } from "node:v8";

/**
 * V8 is tuned for short, hot programs, and an operator runs thousands of functions a few thousand times each. The flags
 * are set here, and not on the command line, so that they hold however the operator is started.
 */
export function tuneV8(): void {
  const isNode20 = process.versions.node.startsWith("20.");
  const flags = [
    // Optimising lukewarm code took a quarter of an install's CPU time. The flag was renamed after Node.js 20.
    isNode20 ? "--interrupt-budget=1000000" : "--invocation-count-for-turbofan=30000",
    // The C library keeps the memory that each of the compiler's threads has ever used.
    "--no-turbo-inlining",
    // Optimising the WebAssembly of undici's HTTP parser takes 35 MiB on Node.js 20, and a few requests gain nothing from it.
    "--liftoff-only",
    // Otherwise the old generation grows to four times what is live.
    "--heap-growing-percent=30",
    // For the workers that parse releases, whose young generation cannot grow either.
    "--min-semi-space-size=4",
  ];
  for (const flag of flags) setFlagsFromString(flag);
  // Otherwise the young generation grows to 32 MiB or more. V8 resets this flag whenever it sets up a worker's heap.
  const stopGrowth = (): void => setFlagsFromString("--semi-space-growth-factor=1");
  stopGrowth();
  process.on("worker", (worker) => worker.once("online", stopGrowth));
}
