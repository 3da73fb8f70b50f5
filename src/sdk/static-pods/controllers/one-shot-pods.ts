import { objectsAt, sameJson, stringAt } from "../../../api/json.ts";
import { type KubeObject, refOf } from "../../../api/object.ts";
import type { SyncContext } from "../../controller.ts";
import { conditionFrom } from "../../status/conditions.ts";
import { annotations } from "../names.ts";
import { containerProblems } from "../observations.ts";
import type { ControllerContext } from "./context.ts";

/** A kubelet may reject a pod at once, so a failed pod is not replaced until it is this old. */
const failedPodRetryMs = 60_000;

/**
 * Runs each pod to completion, and again when its inputs change. The pods must be safe to stop at any point. Those that
 * cannot finish are reported in `controller`'s Degraded condition.
 */
export async function runOneShotPods(
  { operator: { client }, config, pods, setCondition }: ControllerContext,
  controller: string,
  desiredPods: KubeObject[],
  { requeueAfter }: SyncContext,
): Promise<void> {
  const problems: string[] = [];
  for (const desired of desiredPods) {
    const found = pods.peek(desired.metadata.name);
    if (!found) await client.create(desired);
    if (!found || found.metadata.deletionTimestamp) continue;
    const { name, uid, creationTimestamp } = found.metadata;
    const failed = stringAt(found, "status", "phase") === "Failed";
    const wait = config.clock.toMonotonic(Date.parse(creationTimestamp ?? "")) + failedPodRetryMs - performance.now();
    if (!sameJson(inputsOf(found), inputsOf(desired)) || (failed && wait <= 0))
      await client.delete(refOf(found), { uid });
    else if (failed) requeueAfter(wait);
    const texts = failed ? [stringAt(found, "status", "message") ?? "it has failed"] : containerProblems(found);
    problems.push(...texts.map((text) => `pod ${name}: ${text}`));
  }
  setCondition(conditionFrom(`${controller}ControllerDegraded`, "PodFailed", problems));
}

/** Only fields that admission leaves alone. Otherwise the pod would be replaced on every sync. */
function inputsOf(pod: KubeObject): unknown {
  const container = objectsAt(pod, "spec", "containers").find(({ name }) => name === pod.metadata.labels?.["app"]);
  const keys = [annotations.nodeUid, annotations.operatorImage, annotations.certVersions];
  return [container?.["args"], ...keys.map((key) => pod.metadata.annotations?.[key] ?? null)];
}
