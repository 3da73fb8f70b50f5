import { parseClusterVersion } from "../../api/cluster-version.ts";
import { numberAt } from "../../api/json.ts";
import { clusterVersionRef, releaseStateRef } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { upstreamDeploymentRef } from "../../api/operator-refs.ts";
import { seedDigest } from "../../release/store/secrets.ts";
import type { Release } from "../../release/format/release.ts";
import { isOverridden } from "../../release/format/select.ts";
import { managedLabel } from "../../desired/stamp.ts";
import { nameWithCopies, predatesCopies } from "../../updates/copies.ts";
import { isCompleted } from "../../updates/history.ts";
import { deploymentRef } from "./component.ts";
import { isTakeoverDeployment } from "./takeover/deployment.ts";

/** Returns the image for `--release-image`. Throws if installing would harm the cluster, or would really be an update. */
export async function checkCluster(client: KubeClient, release: Release): Promise<string> {
  const { version, imagesFrom } = release;
  const [clusterVersion, state, deployment, upstream] = await Promise.all(
    [clusterVersionRef, releaseStateRef, deploymentRef, upstreamDeploymentRef].map((ref) => client.get(ref)),
  );
  if (upstream && numberAt(upstream, "spec", "replicas") !== 0)
    throw new Error(
      `another operator manages this cluster: ${objectKey(upstreamDeploymentRef)}; nothing was changed. To replace it, use --takeover`,
    );
  if (isTakeoverDeployment(deployment))
    throw new Error("this cluster was taken over: use --takeover, which keeps the Deployment that OpenShift needs");
  const { spec, status } = clusterVersion ? parseClusterVersion(clusterVersion) : {};
  if (status?.conditions?.length && !state && !deployment)
    throw new Error("another operator has written this cluster's ClusterVersion; nothing was changed");

  const saved = parseReleaseState(state).status;
  const history = status?.history ?? saved.history ?? [];
  const [head] = history;
  // An install that waits for the original images starts again once they have been copied.
  const isWaiting = !history.some(isCompleted) && predatesCopies(saved.stored, release.image);
  const isRenamed = imagesFrom && (isWaiting || head?.image === nameWithCopies(release.image));
  const image = isRenamed ? nameWithCopies(release.image) : release.image;
  if (!head || head.image === image) return image;
  if (history.some(isCompleted)) {
    // The digest of a release from files varies with the build of Node.js, so such a release is matched by version.
    const known = history.find((entry) => entry.image === image || (seedDigest(image) && entry.version === version));
    if (known) return known.image;
    const current = `${head.version} (${head.image})`;
    throw new Error(`this cluster is at ${current}: use "keelson update" to move it to ${version}`);
  }
  if (deployment?.metadata.labels?.[managedLabel] && !isOverridden(deploymentRef, spec?.overrides))
    throw new Error(
      `the unfinished install of ${head.version} manages ${objectKey(deploymentRef)}: to install another release, first make that unmanaged in spec.overrides`,
    );
  return image;
}
