import type { Snapshot } from "../../explain/snapshot.ts";
import type { KubeClient } from "../../kube/client.ts";
import { shutdownSignal } from "../../kube/signals.ts";
import { watchSnapshots } from "../snapshot/watch.ts";
import type { Answer, Question } from "./objects.ts";

/** A finding's text may tell of the time that has passed, which is no change. */
function changeKey({ value, warnings }: Answer): string {
  const findings = "findings" in value && value.findings.map(({ severity, cause }) => [severity, cause]);
  return JSON.stringify([{ ...value, takenAt: undefined, findings }, warnings]);
}

/** Prints the answer, and again each time that it changes, until Ctrl-C. */
export async function followAnswer(client: KubeClient, ask: Question, print: (answer: Answer) => void): Promise<void> {
  const shutdown = shutdownSignal();
  let latest: Snapshot | undefined;
  let wake = (): void => {};
  shutdown.addEventListener("abort", () => wake());
  watchSnapshots(client, shutdown, (snapshot) => {
    latest = snapshot;
    wake();
  });
  let printed: string | undefined;
  while (!shutdown.aborted) {
    await new Promise<void>((resolve) => (wake = resolve));
    const snapshot = latest;
    const key = snapshot && changeKey(await ask(snapshot));
    // Pods and events are read only for an answer that is printed.
    if (snapshot && key !== printed) print(await ask(snapshot, client));
    printed = key;
  }
}
