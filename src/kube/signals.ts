import { constants } from "node:os";

/** Aborts at the first SIGTERM or SIGINT, with the signal's name as its reason. A second one ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const shutdown = new AbortController();
  for (const name of ["SIGTERM", "SIGINT"] as const) {
    process.on(name, () => {
      if (shutdown.signal.aborted) process.exit(128 + constants.signals[name]);
      shutdown.abort(name);
    });
  }
  return shutdown.signal;
}

/** Resolves when `signal` aborts, or at once if it has. */
export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) =>
    signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve(), { once: true }),
  );
}
