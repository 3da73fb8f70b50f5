import type { KubeClient } from "../../kube/client.ts";
import { type Disconnected, type Watch, watchUntil } from "../../updates/client/watch-until.ts";
import { disconnectedText, ProgressLog } from "../follow.ts";
import { say } from "../output.ts";

/** Waits until the function that `start` returns has nothing left to wait for, and prints its lines meanwhile. */
export async function waitFor(
  client: KubeClient,
  timeoutMs: number | undefined,
  start: (watch: Watch) => () => string[],
): Promise<void> {
  const log = new ProgressLog(say);
  let lines: string[] = [];
  const onDisconnected = (state: Disconnected): void => log.update((lines = [disconnectedText(state)]));
  const result = await watchUntil(client, { timeoutMs, onDisconnected }, (watch) => {
    const waits = start(watch);
    return () => {
      log.update((lines = waits()));
      return lines.length === 0;
    };
  });
  if (result === "TimedOut") throw new Error(["timed out", ...lines].join("\n"));
}
