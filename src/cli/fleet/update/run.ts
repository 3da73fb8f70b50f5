import { setMaxListeners } from "node:events";
import { type FleetChoice, findClusters } from "../../../fleet/clusters.ts";
import { readLimit } from "../../../fleet/limit.ts";
import { drive } from "../../../fleet/update/drive.ts";
import { assignWaves, type Rules } from "../../../fleet/update/schedule.ts";
import { type OutputFormat, printResult, printToStderr, say } from "../../output.ts";
import { confirm, isInteractive } from "../../prompt.ts";
import { unusedImagesNote } from "../../release/file-notes.ts";
import { openIfLocal } from "../../update/target.ts";
import { prepareValues } from "../../update/values.ts";
import { readValueFlags } from "../../values/flags.ts";
import { type GoalFlags, goalOf } from "../goal.ts";
import { type Run, UpdatingCluster } from "./cluster.ts";
import { endText, type Outcome, planText, progressPrinter, reportOf } from "./text.ts";

/** `soak`, `timeout` and `maxWait` are in milliseconds. */
export type FleetUpdateOptions = FleetChoice &
  GoalFlags &
  Rules & {
    wave?: string[];
    soak: number;
    timeout?: number;
    maxWait?: number;
    dryRun?: boolean;
    yes?: boolean;
    output?: OutputFormat;
  };

const maxIdleConnections = 50;
const defaultTimeoutMs = 2 * 3_600_000;

export async function runFleetUpdate(options: FleetUpdateOptions): Promise<void> {
  const { wave: waves = ["*"], output } = options;
  // With `-o`, standard output holds only the result.
  const print = output ? printToStderr : say;
  const found = await findClusters(options);
  const names = found.map(({ name }) => name);
  const assigned = assignWaves(names, waves);
  const file = options.toImage ? await openIfLocal(options.toImage, { isImageFlag: true }) : undefined;
  const goal = await goalOf(options, file, print);
  if (file?.hasImages) printToStderr(`Warning: ${unusedImagesNote(file.path)}`);
  const edit = goal.hasValues ? await readValueFlags(options) : undefined;
  // Whoever gives a timeout expects the command to end.
  const { soak: soakMs, timeout, maxWait: maxWaitMs = timeout ?? Infinity } = options;
  const limits = { soakMs, timeoutMs: timeout ?? defaultTimeoutMs, maxWaitMs };

  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const run: Run = {
    goal,
    file,
    prepare: edit && ((client, image) => prepareValues(client, image, edit, options, file)),
    limits,
    limit: readLimit(),
    staysConnected: found.length <= maxIdleConnections,
    signal: done.signal,
  };
  const clusters = found.flatMap((cluster, index) => {
    const wave = assigned[index] ?? -1;
    return wave < 0 ? [] : [new UpdatingCluster(cluster, wave, run)];
  });
  const leftAlone = names.filter((_, index) => assigned[index] === -1);
  const report = (outcome: Outcome, explained?: Map<string, string | undefined>): ReturnType<typeof reportOf> =>
    reportOf({ outcome, goal, clusters, leftAlone, explained });
  try {
    await Promise.all(clusters.map((cluster) => cluster.read()));
    const plan = report("DryRun");
    if (options.dryRun) return await printResult(output, plan, () => planText(plan, options, limits));
    print(`${planText(plan, options, limits)}\n`);
    const mayAsk = plan.clusters.some(({ state }) => !["Completed", "Skipped", "Soaking"].includes(state));
    if (mayAsk && !options.yes && !output && isInteractive() && !(await confirm("Go on?")))
      throw new Error("nothing was changed");

    const { isHalted, failures } = await drive(clusters, options, progressPrinter(clusters, waves, print));
    const explained = new Map(await Promise.all(failures.map(async (one) => [one.name, await one.explain()] as const)));
    const result = report(isHalted ? "Halted" : failures.length > 0 ? "CompletedWithFailures" : "Completed", explained);
    if (output) await printResult(output, result, () => "");
    if (failures.length > 0) throw new Error(endText(result, [...explained.keys()], options));
    print(endText(result, [], options));
  } finally {
    done.abort();
  }
}
