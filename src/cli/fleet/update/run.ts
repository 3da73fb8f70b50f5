import { setMaxListeners } from "node:events";
import { messageOf } from "../../../api/text.ts";
import { type FleetChoice, findClusters } from "../../../fleet/clusters.ts";
import { readLimit } from "../../../fleet/limit.ts";
import { drive } from "../../../fleet/update/drive.ts";
import type { Goal } from "../../../fleet/update/goal.ts";
import { assignWaves, type Rules } from "../../../fleet/update/schedule.ts";
import type { ReleaseFile } from "../../../release/file.ts";
import { readMetadata } from "../../../release/format/metadata.ts";
import { pullRelease } from "../../../release/registry/pull.ts";
import { uploadImage } from "../../../release/store/uploads.ts";
import { versionMismatch } from "../../../updates/client/file.ts";
import { validateRequest } from "../../../updates/client/validate.ts";
import { type RegistryFlags, registryOptions } from "../../options/registry.ts";
import { type OutputFormat, type Print, printResult, printToStderr, say } from "../../output.ts";
import { confirm, isInteractive } from "../../prompt.ts";
import { unusedImagesNote } from "../../release/file-notes.ts";
import { pinImage } from "../../update/image.ts";
import { openIfLocal } from "../../update/target.ts";
import { rejectionText } from "../../update/text.ts";
import { UpdatingCluster } from "./cluster.ts";
import { endText, type Outcome, planText, progressPrinter, reportOf } from "./text.ts";

/** `soak` and `timeout` are in milliseconds. */
export type FleetUpdateOptions = FleetChoice &
  Goal &
  Rules &
  RegistryFlags & {
    wave?: string[];
    soak: number;
    timeout: number;
    dryRun?: boolean;
    yes?: boolean;
    output?: OutputFormat;
  };

const maxIdleConnections = 50;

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

  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const run = {
    goal,
    file,
    limits: { soakMs: options.soak, timeoutMs: options.timeout },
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
    if (options.dryRun) return await printResult(output, plan, () => planText(plan, options));
    print(`${planText(plan, options)}\n`);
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

/** A tag is resolved here, once for all clusters. The version tells which clusters are newer. */
async function goalOf(options: FleetUpdateOptions, file: ReleaseFile | undefined, print: Print): Promise<Goal> {
  const { to, acceptRisk, allowNotRecommended, waive, rollbackAfter, changeRepository } = options;
  if (!to && !options.toImage) throw new Error("name the release with --to or --to-image");
  if (changeRepository && !options.toImage) throw new Error("--change-repository goes with --to-image");
  const request = { to, acceptRisk, allowNotRecommended, waive, rollbackAfter };
  const named = file ? uploadImage(file.digest) : options.toImage;
  const rejection = validateRequest({ ...request, toImage: named }) ?? (file && versionMismatch(to, file));
  if (rejection) throw new Error(rejectionText(rejection));
  if (file) return { ...request, to: file.version, toImage: named, changeRepository: true };
  const toImage = named && (await pinImage(named, options, print));
  const goal = { ...request, toImage, changeRepository };
  if (to || !toImage) return goal;
  const { files } = await pullRelease(toImage, await registryOptions(options)).catch((error: unknown) => {
    const advice = "Nothing was requested. With a digest and --to VERSION, this machine needs no registry.";
    throw new Error(`${messageOf(error)}\n${advice}`, { cause: error });
  });
  return { ...goal, to: readMetadata(files, []).version };
}
