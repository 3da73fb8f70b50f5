import { diagnose } from "../../explain/diagnose.ts";
import { stateToExplain } from "../../explain/state.ts";
import type { Diagnosis } from "../../explain/diagnosis.ts";
import type { Snapshot } from "../../explain/snapshot.ts";
import type { ClusterOptions } from "../cluster.ts";
import { printResult } from "../output.ts";
import { diagnosisText } from "./text.ts";

const exitCodes: Record<Diagnosis["state"], number> = {
  Healthy: 0,
  Suspended: 0,
  Progressing: 0,
  Failing: 1,
  Blocked: 1,
  Unknown: 2,
};

export async function runExplain(options: ClusterOptions & { from?: string }): Promise<void> {
  const { from, output } = options;
  const snapshot =
    from === undefined ? await live(options) : await (await import("../snapshot/dump.ts")).readDump(from);
  const diagnosis = diagnose(stateToExplain(snapshot));
  process.exitCode = exitCodes[diagnosis.state];
  await printResult(output, diagnosis, () => diagnosisText(diagnosis, from !== undefined));
}

async function live(options: ClusterOptions): Promise<Snapshot> {
  const { withClient } = await import("../cluster.ts");
  const { readEvidence, takeSnapshot, withPart } = await import("../snapshot/live.ts");
  return withClient(options, async (client) => {
    const snapshot = await takeSnapshot(client);
    return withPart(snapshot, await readEvidence(client, snapshot));
  });
}
