import { clusterVersionRef, kinds } from "../../api/kinds.ts";
import type { KubeClient } from "../../kube/client.ts";
import { follow, type Following } from "../follow.ts";
import { clusterVersionIn, rolloutProgress } from "../update/follow.ts";
import { deploymentRef, podLabel } from "./component.ts";
import { troubleOf } from "./pod-trouble.ts";

/** Watches until the accepted release is applied. A request for another, refused or not, is no part of the install. */
export function followInstall(client: KubeClient, following: Following): Promise<void> {
  return follow(client, following, (watch) => {
    const versions = watch(clusterVersionRef);
    const deployments = watch(deploymentRef);
    const pods = watch({ ...kinds.pod, namespace: deploymentRef.namespace, labelSelector: podLabel.join("=") });
    return () => {
      const seen = clusterVersionIn(versions);
      const troubles = [...deployments.list(), ...pods.list()]
        .filter(({ metadata }) => !metadata.deletionTimestamp)
        .flatMap((object) => troubleOf(object) ?? [])
        .map((trouble) => `Keelson's pod ${trouble}`);
      const { done, lines } =
        (seen.status.observedGeneration ?? 0) < seen.metadata.generation
          ? { done: false, lines: ["Waiting for the operator to see the request"] }
          : rolloutProgress(seen);
      return { done, lines: [...troubles, ...lines] };
    };
  });
}
