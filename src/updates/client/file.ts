// Requests an update to a release file. The operator verifies the upload itself, and trusts nothing that is said here.
import type { ClusterVersion, HistoryEntry } from "../../api/cluster-version.ts";
import { operatorNamespace } from "../../api/operator-refs.ts";
import type { KubeClient } from "../../kube/client.ts";
import { packRelease } from "../../release/archive/pack.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { seedDigest } from "../../release/store/secrets.ts";
import { filesIn, packUpload } from "../../release/store/upload-archive.ts";
import { markRequested, uploadDigest, uploadFormat, uploadImage, writeUpload } from "../../release/store/uploads.ts";
import { type ClusterState, historyOf, readClusterState } from "../cluster-state.ts";
import { isAmong } from "../history.ts";
import { rollbackTarget } from "../rollback.ts";
import { siteRepository } from "../uploads.ts";
import { retryRequest } from "./outage.ts";
import { type RequestOptions, type RequestProgress, requestUpdate } from "./request.ts";
import { digestInName, type Rejection, type UpdateRequest } from "./validate.ts";

/**
 * The image that a cluster knows the file's release as. The accepted release, and the stored one that a rollback returns
 * to, keep the names that they have. Under another, the first would be applied again and the second be no rollback.
 */
export async function imageOfFile(cluster: ClusterState, file: ReleaseFile): Promise<string> {
  const { stored = [], operator } = cluster.status;
  const holds = async ({ image, version }: HistoryEntry): Promise<boolean> => {
    if (!seedDigest(image)) return digestInName(image) === file.digest;
    if (version !== file.version) return false;
    return (await packRelease(await filesIn(file, operator?.architecture))).digest === seedDigest(image);
  };
  const history = historyOf(cluster);
  const back = rollbackTarget(history);
  for (const entry of [history[0], back && isAmong(back, stored) && back])
    if (entry && (await holds(entry))) return entry.image;
  return uploadImage(file.digest);
}

/** An older operator would look for a registry by the reserved name. */
export const takesFiles = ({ status }: ClusterState): boolean => (status.operator?.uploadFormat ?? 0) >= uploadFormat;

export function versionMismatch(to: string | undefined, { version }: ReleaseFile): Rejection | undefined {
  return to && to !== version ? { rejected: "VersionMismatch", version: to, listed: version } : undefined;
}

/** Like `requestUpdate`, with the file in place of `toImage`. A rejected request uploads nothing. */
export async function requestUpdateToFile(
  client: KubeClient,
  before: ClusterVersion,
  request: UpdateRequest,
  file: ReleaseFile,
  options: RequestOptions = {},
): Promise<ClusterVersion | Rejection> {
  const mismatch = versionMismatch(request.to, file);
  if (mismatch) return mismatch;
  const onRetry = (error: unknown): void => options.onProgress?.({ progress: "Retrying", error });
  const cluster = await retryRequest(() => readClusterState(client), onRetry);
  const named = { ...request, to: file.version, toImage: await imageOfFile(cluster, file) };
  if (!uploadDigest(named.toImage)) return requestUpdate(client, before, named, options);
  if (!takesFiles(cluster)) return { rejected: "OperatorTakesNoFiles" };

  const { digest } = file;
  const namespace = operatorNamespace(cluster.status);
  const prepare = async (image: string): Promise<() => Promise<unknown>> => {
    const [writeOthers, bytes] = await Promise.all([options.prepare?.(image), packUpload(file)]);
    return async () => {
      await writeUpload(client, namespace, { bytes, digest });
      await writeOthers?.();
    };
  };
  const upload = { file, site: siteRepository(historyOf(cluster), cluster.status.stored ?? []) };
  const onProgress = (state: RequestProgress): void =>
    options.onProgress?.(state.progress === "Written" ? { ...state, upload } : state);
  const result = await requestUpdate(client, before, named, { ...options, prepare, onProgress });
  // The request has been made, whatever becomes of this. An upload that stays pending is only removed later.
  if (!("rejected" in result)) await markRequested(client, namespace, digest).catch(() => {});
  return result;
}
