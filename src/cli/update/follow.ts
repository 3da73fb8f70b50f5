import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { findCondition } from "../../api/conditions.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isCompleted } from "../../updates/history.ts";
import { resolveTarget } from "../../updates/target.ts";
import { follow, type Following, type Progress } from "../follow.ts";
import { isRefusal } from "./refusal.ts";

/** Reasons of RetrievedUpdates under which the update service may yet list a version. */
const unanswered = ["Retrieving", "RemoteFailed", "ResponseFailed"];

const waiting = (line: string): Progress => ({ done: false, lines: [line] });

function requestedImage({ spec, status }: ClusterVersion): string | undefined {
  const request = resolveTarget(spec.desiredUpdate, status);
  if (request.kind === "unresolved") return undefined;
  return request.kind === "target" ? request.image : status.desired?.image;
}

/** How the request in `asked` stands in `seen`. Throws when it cannot succeed by itself. */
function progressOf(asked: ClusterVersion, seen: ClusterVersion): Progress {
  const { observedGeneration = 0, conditions, desired } = seen.status;
  if (seen.metadata.uid !== asked.metadata.uid) throw new Error("ClusterVersion was deleted and created again");
  const image = requestedImage(seen);
  if (image !== (requestedImage(asked) ?? image))
    throw new Error("the request was withdrawn or replaced by someone else");
  // Until then, the conditions answer an earlier request.
  if (observedGeneration < asked.metadata.generation) return waiting("Waiting for the operator to see the request");

  const request = resolveTarget(seen.spec.desiredUpdate, seen.status);
  if (request.kind === "unresolved") {
    const { reason = "", message } = findCondition(conditions, "RetrievedUpdates") ?? {};
    if (unanswered.includes(reason)) return waiting(`Waiting for the update service: ${message ?? reason}`);
    throw new Error(`the request cannot be met: ${request.problem}`);
  }
  const version = seen.spec.desiredUpdate?.version || desired?.version;
  if (desired && image === desired.image && version === desired.version) return rolloutProgress(seen);

  const acceptance = findCondition(conditions, "ReleaseAccepted");
  if (acceptance?.status !== "False")
    return waiting(
      (acceptance?.status === "Unknown" && acceptance.message) || "Waiting for the release to be accepted",
    );
  if (!isRefusal(acceptance)) return waiting(`The operator will try again: ${acceptance.message}`);
  throw new Error(
    `the release was refused (${acceptance.reason}): ${acceptance.message}\n` +
      'The request stands, and goes ahead if the cause is removed. "keelson update --clear" withdraws it.',
  );
}

/** How far the accepted release is applied. A failing one may yet recover, so that is only told. */
export function rolloutProgress({ status: { conditions, history, desired } }: ClusterVersion): Progress {
  const failing = findCondition(conditions, "Failing");
  const lines = [
    findCondition(conditions, "Progressing")?.message,
    failing?.status === "True" && `Failing: ${failing.message ?? failing.reason}`,
  ];
  const head = history?.[0];
  return { done: isCompleted(head) && head?.image === desired?.image, lines: lines.flatMap((line) => line || []) };
}

export function clusterVersionIn(cache: ObjectCache): ClusterVersion {
  const object = cache.get(clusterVersionRef);
  if (!object) throw new Error("ClusterVersion was deleted");
  return parseClusterVersion(object);
}

/** Watches until the release that `asked` requests is applied. */
export async function followUpdate(
  client: KubeClient,
  asked: ClusterVersion,
  following: Following,
): Promise<ClusterVersion> {
  let seen = asked;
  await follow(client, following, (watch) => {
    const cache = watch(clusterVersionRef);
    return () => progressOf(asked, (seen = clusterVersionIn(cache)));
  });
  return seen;
}
