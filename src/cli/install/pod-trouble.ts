import { conditionOf, wordsOf } from "../../api/conditions.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import { podTrouble } from "../../explain/pods.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { createLogger } from "../../kube/log.ts";
import { deploymentRef, podLabel } from "./component.ts";

/** Tells why the operator does not run, since it cannot say so itself. */
export function tellPodTrouble(client: KubeClient, tell: (line: string) => void, signal: AbortSignal): void {
  const told = new Set<string>();
  const onChange = (object: KubeObject | undefined): void => {
    const trouble = object && !object.metadata.deletionTimestamp ? troubleOf(object) : undefined;
    if (trouble === undefined || told.has(trouble)) return;
    told.add(trouble);
    tell(`Keelson's pod ${trouble}`);
  };
  const pods = { ...kinds.pod, namespace: deploymentRef.namespace, labelSelector: podLabel.join("=") };
  for (const selection of [deploymentRef, pods])
    void new ObjectCache(client, selection, { log: createLogger("silent"), signal, onChange }).ready;
}

/** What is wrong with the operator's Deployment or pod. Every pod is unready at first, so that alone is no trouble. */
export function troubleOf(object: KubeObject): string | undefined {
  if (!isKind(object, kinds.pod)) {
    const failure = conditionOf(object, "ReplicaFailure", "True");
    return failure && `cannot be made: ${wordsOf(failure)}`;
  }
  const trouble = podTrouble(object);
  if (!trouble || trouble.symptom === "NotReady") return undefined;
  return `${truncate(trouble.text.trim(), 1000)}. ${trouble.next}`;
}
