import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import type { JsonObject } from "../../api/json.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { rollbackAfterMs } from "../auto-rollback.ts";
import { isCompleted } from "../history.ts";
import { rollbackTarget } from "../rollback.ts";
import { resolveTarget } from "../target.ts";
import { setRequestRollback } from "./auto-rollback.ts";
import { retryRequest, retryWrite } from "./outage.ts";
import type { Rejection, Target, UpdateRequest } from "./validate.ts";
import { acceptedRisks, chooseTarget, digestInName, validateRequest } from "./validate.ts";
import { addWaivers, removeWaivers } from "./waivers.ts";

export type RequestProgress =
  | { progress: "Retrying"; error: unknown }
  /** Every check has passed, and nothing has been written yet. */
  | { progress: "Writing" }
  | {
      progress: "Written";
      target: Target | undefined;
      acceptedRisks: string[];
      rollbackAfter?: number;
      /** `site` is the repository whose copies of the images the cluster runs. */
      upload?: { file: ReleaseFile; site: string | undefined };
    };

export type RequestOptions = {
  /** How long to retry the write to ClusterVersion. Unlimited by default. */
  timeoutMs?: number;
  /** Rejects, in place of the write, if ClusterVersion's spec is no longer that of `before`. */
  ifUnchanged?: boolean;
  onProgress?: (progress: RequestProgress) => void;
  /** Checks what goes with a request for this image, and returns the function that writes it ahead of the request. */
  prepare?: (image: string) => Promise<() => Promise<unknown>>;
};

export class SpecChangedError extends Error {}

/** Writes a request and its waivers, and returns the new ClusterVersion. A rejected request writes nothing. */
export async function requestUpdate(
  client: KubeClient,
  before: ClusterVersion,
  request: UpdateRequest,
  { timeoutMs, ifUnchanged, onProgress = () => {}, prepare }: RequestOptions = {},
): Promise<ClusterVersion | Rejection> {
  const { channel, clear, waive, force = false, acceptRisk, rollbackAfter } = request;
  const onRetry = (error: unknown): void => onProgress({ progress: "Retrying", error });
  let known = before;
  const patch = async (spec: JsonObject, dryRun = false): Promise<ClusterVersion> => {
    const metadata = ifUnchanged && !dryRun ? { resourceVersion: await versionIfSame(client, known) } : undefined;
    return parseClusterVersion(await client.patch(clusterVersionRef, { metadata, spec }, { dryRun }));
  };
  const write = async (spec: JsonObject): Promise<ClusterVersion> =>
    (known = await retryWrite(() => patch(spec), onRetry, timeoutMs));

  const target = validateRequest(request) ?? chooseTarget(before, request);
  if (target && "rejected" in target) return target;
  const digest = digestInName(target?.image);
  if (waive && !digest) return { rejected: "WaiverNeedsDigest" };
  if (rollbackAfter !== undefined && !digest) return { rejected: "RollbackNeedsDigest" };

  const risks = acceptedRisks(before, request);
  const accepting = risks.length > 0 ? { acceptRisks: risks.map((name) => ({ name })) } : undefined;
  // Every field is stated, or the merge patch would keep `force` or `mode` from the last request.
  const desiredUpdate = target && { ...target, force, architecture: "", mode: null, ...accepting };
  const spec = {
    channel: channel === "" ? null : channel,
    desiredUpdate: clear ? null : (desiredUpdate ?? (acceptRisk && accepting)),
  };
  const preview = await retryRequest(() => patch(spec, true), onRetry);
  if (acceptRisk && !target && !preview.spec.desiredUpdate?.acceptRisks) return { rejected: "RisksNotStored" };

  const writeAhead = target && (await prepare?.(target.image));

  onProgress({ progress: "Writing" });
  if (writeAhead) await retryRequest(writeAhead, onRetry);
  if (waive && digest) await retryRequest(() => addWaivers(client, waive, digest), onRetry);
  const settings =
    target &&
    (await retryRequest(() => setRequestRollback(client, before, { release: target, rollbackAfter }), onRetry));
  // A repeated request needs a new generation, or the answer to the last one would be taken for its answer.
  const isRepeated = preview.metadata.generation === before.metadata.generation;
  if (isRepeated && target && target.image !== before.status.desired?.image) await write({ desiredUpdate: null });
  const after = await write(spec);
  const { history = [] } = before.status;
  const staysOrGoesBack = [history.find(isCompleted), rollbackTarget(history)].some(
    (one) => one?.image === target?.image,
  );
  const afterMs = target && !staysOrGoesBack ? rollbackAfterMs(settings, target.image) : undefined;
  onProgress({ progress: "Written", target, acceptedRisks: risks, rollbackAfter: afterMs });

  const withdrawn = resolveTarget(clear ? before.spec.desiredUpdate : undefined, before.status);
  const withdrawnDigest = withdrawn.kind === "target" && digestInName(withdrawn.image);
  if (withdrawnDigest) await retryRequest(() => removeWaivers(client, withdrawnDigest), onRetry);
  if (clear) await retryRequest(() => setRequestRollback(client, before, {}), onRetry);
  return after;
}

/** The resourceVersion to write with. It also changes with the status, so a conflict is retried from here. */
async function versionIfSame(client: KubeClient, { metadata }: ClusterVersion): Promise<string | undefined> {
  const live = (await client.get(clusterVersionRef, { metadataOnly: true }))?.metadata;
  if (live && live.uid === metadata.uid && live.generation === metadata.generation) return live.resourceVersion;
  throw new SpecChangedError("ClusterVersion's spec has changed since it was read");
}
