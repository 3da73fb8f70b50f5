import { shellWord } from "../../../api/text.ts";
import { findClusters, type FleetChoice, type FleetCluster } from "../../../fleet/clusters.ts";
import { createLimit } from "../../../fleet/limit.ts";
import { readMetadata } from "../../../release/format/metadata.ts";
import { kindOfSource } from "../../../release/open.ts";
import type { ReleaseFlags } from "../../context.ts";
import { type OutputFormat, printResult, printToStderr } from "../../output.ts";
import { openIfLocal } from "../../update/target.ts";
import { readValueFlags } from "../../values/flags.ts";
import { hasValueFlags } from "../../values/options.ts";
import { accessTo } from "../access.ts";
import { type GoalFlags, goalOf } from "../goal.ts";
import { sharedLoader } from "./loader.ts";
import { type Job, previewCluster } from "./preview.ts";
import { type DiffRow, exitCodeOf, fleetDiffOf } from "./result.ts";
import { fleetDiffText } from "./text.ts";

/** `timeout` is in milliseconds. */
type Options = FleetChoice & ReleaseFlags & GoalFlags & { timeout: number; output?: OutputFormat };

/** Each preview holds a listing of its whole cluster. */
const maxPreviews = 4;
/** The others find out whether their cluster answers, and wait. */
const maxConnected = 64;

export async function runFleetDiff(given: string | undefined, options: Options): Promise<void> {
  if ((given === undefined) === (options.to === undefined && options.toImage === undefined))
    throw new Error("name the release in one way: as a folder, a file or an image, or with --to or --to-image");
  const clusters = await findClusters(options);
  const loader = sharedLoader();
  const job: Job = {
    ...(await releaseOf(given, options, loader)),
    flags: options,
    edit: hasValueFlags(options) ? await readValueFlags(options) : undefined,
    loader,
    limit: createLimit(maxPreviews),
    timeoutMs: options.timeout,
  };

  const preview = async (cluster: FleetCluster): Promise<DiffRow> => {
    const row = await previewCluster(cluster, job);
    const release = job.path ?? row.to?.image;
    if (!release || !row.to) return row;
    const { flags, setup } = accessTo(cluster.name, options);
    const diff = ["keelson diff", flags, ...[release, ...passedOn(options)].map(shellWord)].join(" ");
    return { ...row, command: setup ? `${setup} && ${diff}` : diff };
  };
  const connected = createLimit(maxConnected);
  const rows = await Promise.all(clusters.map((cluster) => connected(() => preview(cluster))));
  const result = fleetDiffOf(rows);
  process.exitCode = exitCodeOf(rows);
  await printResult(options.output, result, () => fleetDiffText(result));
}

async function releaseOf(
  given: string | undefined,
  options: Options,
  loader: Job["loader"],
): Promise<Pick<Job, "path" | "goal">> {
  if (given !== undefined && (await kindOfSource(given)) === "folder") {
    const { files, image } = await loader.open(given, options);
    const { acceptRisk, allowNotRecommended, allowUnhealthy } = options;
    const goal = {
      to: readMetadata(files, []).version,
      toImage: image,
      acceptRisk,
      allowNotRecommended,
      allowUnhealthy,
    };
    return { path: given, goal };
  }
  const toImage = given ?? options.toImage;
  const file = toImage === undefined ? undefined : await openIfLocal(toImage, { isImageFlag: true });
  return { path: file?.path, goal: await goalOf({ ...options, toImage }, file, printToStderr, loader.open) };
}

/** The flags that `keelson diff` needs for the same answer. A value may be secret, so `--set` gives only its name. */
function passedOn(options: Options): string[] {
  const given = {
    "trusted-key": options.trustedKey,
    profile: options.profile,
    exclude: options.exclude,
    values: options.values,
    "from-secret": options.fromSecret,
    set: options.set?.map((one) => one.replace(/=.*/s, "=…")),
    "registry-config": options.registryConfig,
    "registry-ca": options.registryCa,
    "registry-mirror": options.registryMirror?.map(({ source, mirrors }) => `${source}=${mirrors[0]}`),
    arch: options.arch,
  };
  const flags = Object.entries(given).flatMap(([name, value]) => [value ?? []].flat().map((one) => `--${name}=${one}`));
  return options.plainHttp ? [...flags, "--plain-http"] : flags;
}
