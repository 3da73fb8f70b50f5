import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { uploadImage } from "../../release/store/uploads.ts";
import { followUpdate, rolloutStatus } from "../../updates/client/follow.ts";
import { type RequestOptions, requestUpdate } from "../../updates/client/request.ts";
import { type UpdateRequest, validateRequest } from "../../updates/client/validate.ts";
import { historyOf, readClusterState } from "../../updates/cluster-state.ts";
import { rollbackAdvice } from "../../updates/rollback-check.ts";
import { type ClusterOptions, describeCluster, notInstalled, withClient } from "../cluster.ts";
import { ProgressLog, rolloutLines } from "../follow.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { despiteOutage, retryText } from "../outage.ts";
import { type Print, printResult, printToStderr, say } from "../output.ts";
import { hasValueFlags, type ValueFlags } from "../values/options.ts";
import { listingData, listingText } from "./listing.ts";
import { failureText, progressLines, rejectionText, writtenLines } from "./text.ts";

/** `timeout` is in milliseconds. */
type UpdateOptions = ClusterOptions & UpdateRequest & ValueFlags & RegistryFlags & { wait?: boolean; timeout?: number };
type Run = { client: KubeClient; options: UpdateOptions; print: Print };

export async function runUpdate(release: string | undefined, flags: UpdateOptions): Promise<void> {
  if (release !== undefined && (flags.toImage !== undefined || flags.clear))
    throw new Error(`a release cannot be named together with ${flags.clear ? "--clear" : "--to-image"}`);
  const source = release ?? flags.toImage;
  const how = { force: flags.force, isImageFlag: release === undefined };
  const file = source === undefined ? undefined : await (await import("./target.ts")).openIfLocal(source, how);
  const options = { ...flags, toImage: file ? uploadImage(file.digest) : source };
  const rejection = validateRequest(options);
  if (rejection) throw new Error(rejectionText(rejection));
  const { to, toImage, clear, channel, acceptRisk, output, wait } = options;
  if (hasValueFlags(options) && !to && !toImage)
    throw new Error('values go with --to or --to-image; "keelson values set" changes those of the running release');
  const isChange = [to, toImage, clear, channel, acceptRisk].some((option) => option !== undefined);
  const isListing = !isChange && !wait;
  // With `-o`, standard output holds only the result.
  const print = output ? printToStderr : say;
  return withClient(options, async (client) => {
    const object = await despiteOutage(() => client.get(clusterVersionRef), print, isListing ? 0 : undefined);
    if (!object) throw notInstalled(client.credentials.server.origin);
    let state = parseClusterVersion(object);
    if (isChange) state = await request({ client, options, print }, state, file);
    if (wait) state = await follow({ client, options, print }, state);
    if (output || isListing) await printResult(output, listingData(state), () => listingText(state));
  });
}

async function request(
  { client, options, print }: Run,
  before: ClusterVersion,
  file: ReleaseFile | undefined,
): Promise<ClusterVersion> {
  const toImage = options.toImage && (await (await import("./image.ts")).pinImage(options.toImage, options, print));
  const how: RequestOptions = {
    timeoutMs: options.timeout,
    prepare: hasValueFlags(options)
      ? async (image) => {
          const edit = await (await import("../values/flags.ts")).readValueFlags(options);
          return (await import("./values.ts")).prepareValues(client, image, edit, options, file);
        }
      : undefined,
    onProgress: (state) => {
      if (state.progress === "Retrying") print(retryText(state.error));
      else if (state.progress === "Writing") print(`Changing ${describeCluster(client)}`);
      else for (const line of writtenLines(before, options, state)) print(line);
    },
  };
  const result = file
    ? await (await import("../../updates/client/file.ts")).requestUpdateToFile(client, before, options, file, how)
    : await requestUpdate(client, before, { ...options, toImage }, how);
  if ("rejected" in result) throw new Error(rejectionText(result));
  if (options.clear) await despiteOutage(async () => (await import("./values.ts")).withdrawValues(client), print);
  return result;
}

export async function follow(
  { client, options, print }: Run,
  requested: ClusterVersion,
  subject = "the update",
): Promise<ClusterVersion> {
  const log = new ProgressLog(print);
  let isFailing = false;
  const result = await followUpdate(client, requested, {
    timeoutMs: options.timeout,
    onProgress: (state) => {
      isFailing = state.progress === "Applying" && state.failing !== undefined;
      log.update(progressLines(state));
    },
  });
  if (result.outcome === "TimedOut") throw log.timeoutError(isFailing ? await rollbackHint(client) : []);
  if (result.outcome === "Failed")
    throw new Error([failureText(result, subject), ...(await rollbackHint(client))].join("\n"));
  if (result.outcome !== "Completed") throw new Error(failureText(result, subject));
  log.update(rolloutLines(rolloutStatus(result.clusterVersion)));
  return result.clusterVersion;
}

/** It only adds to an error, which a failed read must not replace. */
async function rollbackHint(client: KubeClient): Promise<string[]> {
  const cluster = await readClusterState(client).catch(() => undefined);
  const advice = cluster && rollbackAdvice({ history: historyOf(cluster), status: cluster.status });
  return advice ? [advice] : [];
}
