import { kinds } from "../api/kinds.ts";
import type { KubeClient } from "../kube/client.ts";
import { listFinalized, removeFinalizer } from "../rollout/jobs/finalizers.ts";
import { deploymentName } from "./options.ts";

/**
 * Returns what to do once the operator has stopped. A Job keeps Keelson's finalizer through a restart. If Keelson's
 * Deployment has been deleted, no process follows, and the finalizer would stay for ever.
 */
export function prepareForRemoval(client: KubeClient, namespace: string): () => Promise<void> {
  const exists = async (): Promise<boolean> => {
    const live = await client.get({ ...kinds.deployment, namespace, name: deploymentName }, { metadataOnly: true });
    return live !== undefined && !live.metadata.deletionTimestamp;
  };
  const existed = exists().catch(() => false);
  return async () => {
    if (!(await existed) || (await exists())) return;
    for (const job of await listFinalized(client, [kinds.job, kinds.pod])) await removeFinalizer(client, job);
  };
}
