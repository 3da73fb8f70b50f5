// Upstream's Deployment and pods, as the cluster has them.
import { type JsonObject, numberAt, objectsAt, stringAt, valueAt } from "../../../api/json.ts";
import { kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import { defaultNamespace, deploymentName, upstreamDeploymentRef } from "../../../api/operator-refs.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { writeDespiteOutage } from "../../outage.ts";
import { say } from "../../output.ts";

/** Upstream's Service selects pods by this label. */
export const serviceLabel = { "k8s-app": "cluster-version-operator" };

/** Keelson's pod has the Service's label too. */
export const upstreamPods = {
  ...kinds.pod,
  namespace: defaultNamespace,
  labelSelector: `k8s-app=${serviceLabel["k8s-app"]},app.kubernetes.io/name!=${deploymentName}`,
};

export const isStopped = (upstream: KubeObject | undefined): boolean => numberAt(upstream, "spec", "replicas") === 0;

export async function scaleUpstream(client: KubeClient, replicas: number): Promise<void> {
  await writeDespiteOutage(() => client.patch(upstreamDeploymentRef, { spec: { replicas } }), say);
}

export function containerOf(upstream: KubeObject): JsonObject | undefined {
  return objectsAt(upstream, "spec", "template", "spec", "containers").find(
    ({ name }) => name === upstreamDeploymentRef.name,
  );
}

/** The value of `--name=value`, which is how upstream's manifests write every flag. */
export function flagOf(upstream: KubeObject, name: string): string | undefined {
  const args = valueAt(containerOf(upstream), "args");
  const prefix = `--${name}=`;
  const found = Array.isArray(args) && args.find((arg) => typeof arg === "string" && arg.startsWith(prefix));
  return typeof found === "string" ? found.slice(prefix.length) : undefined;
}

export function variableOf(upstream: KubeObject, name: string): string | undefined {
  const variable = objectsAt(containerOf(upstream), "env").find((one) => one["name"] === name);
  return stringAt(variable, "value");
}
