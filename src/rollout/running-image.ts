// Finds the image of Keelson that a rollback keeps.
import { conditionOf } from "../api/conditions.ts";
import { stringAt, valueAt } from "../api/json.ts";
import { kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { containerStatuses, selectorMatches } from "../api/pods.ts";
import type { KeptImage } from "../api/release-state.ts";
import { ownContainer, ownDeploymentIn } from "../desired/kept-image.ts";
import type { KubeClient } from "../kube/client.ts";
import { bodyOf, type Manifest } from "../release/format/release.ts";

/** Undefined if the manifests do not have Keelson, or name the image that is running, or no pod of it is running. */
export async function findKeptImage(
  client: KubeClient,
  manifests: readonly Manifest[],
  namespace: string,
): Promise<KeptImage | undefined> {
  const manifest = ownDeploymentIn(manifests, namespace);
  if (!manifest) return undefined;
  const deployment = bodyOf(manifest);
  const { items } = await client.list({ ...kinds.pod, namespace });
  const pod = runningPod(items.filter((one) => selectorMatches(deployment, one)));
  const [stated, running] = [deployment, pod].map((one) => one && stringAt(ownContainer(one), "image"));
  return stated && running && stated !== running ? { object: manifest.key, stated, running } : undefined;
}

/** A new pod takes over once it is ready. Until then the oldest leads, although stale watches may make it unready too. */
export function runningPod(pods: readonly KubeObject[]): KubeObject | undefined {
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? "");
  const running = pods
    .filter((pod) => containerStatuses(pod).some((status) => valueAt(status, "state", "running")))
    .toSorted((a, b) => createdAt(a) - createdAt(b));
  return running.findLast((pod) => conditionOf(pod, "Ready", "True")) ?? running[0];
}
