import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { findCondition } from "../../api/conditions.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import { messageOf } from "../../api/text.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { createLogger } from "../../kube/log.ts";
import { isCompleted } from "../../updates/history.ts";
import { resolveTarget } from "../../updates/target.ts";

type Progress = { done: boolean; lines: string[] };

function requestedImage({ spec, status }: ClusterVersion): string | undefined {
  const request = resolveTarget(spec.desiredUpdate, status);
  if (request.kind === "unresolved") throw new Error(`the request cannot be met: ${request.problem}`);
  return request.kind === "target" ? request.image : status.desired?.image;
}

/** How the request in `asked` stands in `seen`. Throws when it can no longer succeed. */
function progressOf(asked: ClusterVersion, seen: ClusterVersion): Progress {
  const { observedGeneration = 0, conditions, history, desired } = seen.status;
  if (seen.metadata.uid !== asked.metadata.uid) throw new Error("ClusterVersion was deleted and created again");
  const image = requestedImage(seen);
  if (image !== (requestedImage(asked) ?? image))
    throw new Error("the request was withdrawn or replaced by someone else");
  // Until then, the conditions answer an earlier request.
  if (observedGeneration < asked.metadata.generation)
    return { done: false, lines: ["Waiting for the operator to see the request"] };

  const acceptance = findCondition(conditions, "ReleaseAccepted");
  const version = seen.spec.desiredUpdate?.version || desired?.version;
  const accepted = desired !== undefined && image === desired.image && version === desired.version;
  if (acceptance?.status === "False" && !accepted)
    throw new Error(`the release was refused (${acceptance.reason}): ${acceptance.message}`);
  if (!accepted) {
    const fetching = acceptance?.status === "Unknown" && acceptance.message;
    return { done: false, lines: [fetching || "Waiting for the release to be accepted"] };
  }
  const failing = findCondition(conditions, "Failing");
  const lines = [
    findCondition(conditions, "Progressing")?.message,
    failing?.status === "True" && `Failing: ${failing.message ?? failing.reason}`,
  ];
  const head = history?.[0];
  return { done: isCompleted(head) && head?.image === image, lines: lines.flatMap((line) => line || []) };
}

/** Watches until the release that `asked` requests is applied. A failing update may yet recover, so that is only told. */
export async function followUpdate(
  client: KubeClient,
  asked: ClusterVersion,
  tell: (line: string) => void,
  timeoutMs?: number,
): Promise<ClusterVersion> {
  const stop = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let told: string[] = [];
  const tellNew = (lines: string[]): void => {
    for (const line of lines) if (!told.includes(line)) tell(line);
    told = lines;
  };
  try {
    return await new Promise((resolve, reject) => {
      const look = (): void => {
        if (hasCode(cache.error, 403)) throw cache.error;
        if (cache.error) return tellNew([`Lost the cluster, and still trying: ${messageOf(cache.error)}`]);
        if (!cache.synced) return undefined;
        const object = cache.get(clusterVersionRef);
        if (!object) throw new Error("ClusterVersion was deleted");
        const seen = parseClusterVersion(object);
        const { done, lines } = progressOf(asked, seen);
        tellNew(lines);
        return done ? resolve(seen) : undefined;
      };
      const onChange = (): void => {
        try {
          look();
        } catch (error) {
          reject(error);
        }
      };
      const settings = { log: createLogger("silent"), signal: stop.signal, onChange, onState: onChange };
      const cache = new ObjectCache(client, clusterVersionRef, settings);
      if (timeoutMs) timer = setTimeout(reject, timeoutMs, new Error("timed out waiting; the request still stands"));
    });
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}
