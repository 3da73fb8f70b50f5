import { objectsAt, sameJson, stringAt } from "../../../api/json.ts";
import { type KubeObject, refOf } from "../../../api/object.ts";
import type { SyncContext } from "../../controller.ts";
import { conditionFrom } from "../../status/problems.ts";
import { annotations } from "../names.ts";
import { problemsOf } from "../observations.ts";
import type { Context } from "./context.ts";

/** A kubelet may refuse a pod at once, so one that has failed is not replaced sooner than this after it was made. */
const failedPodRetryMs = 60_000;

/**
 * Has each of these pods run once to its end, and again when its order changes. They may be stopped at any point.
 * Those that cannot finish are reported as the failure of `controller`.
 */
export async function runChores(
  { operator: { client }, clock, pods, report }: Context,
  controller: string,
  chores: KubeObject[],
  { requeueAfter }: SyncContext,
): Promise<void> {
  const problems: string[] = [];
  for (const wanted of chores) {
    const found = pods.get(wanted.metadata.name);
    if (!found) await client.create(wanted);
    if (!found || found.metadata.deletionTimestamp) continue;
    const { name, uid, creationTimestamp } = found.metadata;
    const failed = stringAt(found, "status", "phase") === "Failed";
    const wait = clock.toMonotonic(Date.parse(creationTimestamp ?? "")) + failedPodRetryMs - performance.now();
    if (!sameJson(orderOf(found), orderOf(wanted)) || (failed && wait <= 0)) await client.delete(refOf(found), { uid });
    else if (failed) requeueAfter(wait);
    const texts = failed ? [stringAt(found, "status", "message") ?? "it has failed"] : problemsOf(found);
    problems.push(...texts.map((text) => `pod ${name}: ${text}`));
  }
  report(conditionFrom(`${controller}ControllerDegraded`, "PodFailed", problems));
}

/** Only fields that admission leaves alone, or a pod would be replaced for ever. */
function orderOf(pod: KubeObject): unknown {
  const container = objectsAt(pod, "spec", "containers").find(({ name }) => name === pod.metadata.labels?.["app"]);
  const keys = [annotations.nodeUid, annotations.operatorImage, annotations.certVersions];
  return [container?.["args"], ...keys.map((key) => pod.metadata.annotations?.[key] ?? null)];
}
