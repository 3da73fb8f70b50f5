import { shellWord } from "../../../api/text.ts";
import { findClusters, type FleetChoice, type FleetCluster } from "../../../fleet/clusters.ts";
import { createLimit } from "../../../fleet/limit.ts";
import type { Goal } from "../../../fleet/update/goal.ts";
import { kindOfSource } from "../../../release/open.ts";
import { uploadImage } from "../../../release/store/uploads.ts";
import { versionMismatch } from "../../../updates/client/file.ts";
import type { ReleaseFlags } from "../../context.ts";
import { validateRequest } from "../../../updates/client/validate.ts";
import { type OutputFormat, printResult, printToStderr } from "../../output.ts";
import { pinImage } from "../../update/image.ts";
import { openIfLocal } from "../../update/target.ts";
import { rejectionText } from "../../update/text.ts";
import { readValueFlags } from "../../values/flags.ts";
import { hasValueFlags, type ValueFlags } from "../../values/options.ts";
import { accessTo } from "../access.ts";
import { sharedLoader } from "./loader.ts";
import { type Job, previewCluster } from "./preview.ts";
import { type DiffRow, exitCodeOf, fleetDiffOf } from "./result.ts";
import { fleetDiffText } from "./text.ts";

/** `timeout` is in milliseconds. */
type Options = FleetChoice & ReleaseFlags & ValueFlags & Goal & { timeout: number; output?: OutputFormat };

/** Each preview holds a listing of its whole cluster. */
const maxPreviews = 4;
/** The others find out whether their cluster answers, and wait. */
const maxConnected = 64;

export async function runFleetDiff(given: string | undefined, options: Options): Promise<void> {
  const { to, acceptRisk, allowNotRecommended } = options;
  if ((given === undefined) === (to === undefined && options.toImage === undefined))
    throw new Error("name the release in one way: as a folder, a file or an image, or with --to or --to-image");
  if (given !== undefined && (acceptRisk || allowNotRecommended))
    throw new Error("--accept-risk and --allow-not-recommended need --to or --to-image");
  if (options.changeRepository && !options.toImage) throw new Error("--change-repository goes with --to-image");
  const file = options.toImage === undefined ? undefined : await openIfLocal(options.toImage, { isImageFlag: true });
  const [source, toImage] = file ? [file.path, uploadImage(file.digest)] : [given, options.toImage];
  const rejection = validateRequest({ ...options, toImage }) ?? (file && versionMismatch(to, file));
  if (rejection) throw new Error(rejectionText(rejection));

  const clusters = await findClusters(options);
  const job: Job = {
    source,
    request: {
      to,
      toImage: toImage && (await pinImage(toImage, options, printToStderr)),
      acceptRisk,
      allowNotRecommended,
      changeRepository: options.changeRepository || file !== undefined,
    },
    flags: options,
    edit: hasValueFlags(options) ? await readValueFlags(options) : undefined,
    loader: sharedLoader(),
    limit: createLimit(maxPreviews),
    timeoutMs: options.timeout,
  };
  // A release that cannot be read is one error, and not one for each cluster.
  if (source !== undefined)
    await ((await kindOfSource(source)) === "file" ? job.loader.openFile(source) : job.loader.open(source, options));

  const preview = async (cluster: FleetCluster): Promise<DiffRow> => {
    const row = await previewCluster(cluster, job);
    const release = source ?? row.to?.image;
    if (!release || row.version === undefined) return row;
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
