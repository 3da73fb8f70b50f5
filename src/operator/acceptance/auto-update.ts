import type { ClusterVersionStatus, DesiredUpdate } from "../../api/cluster-version.ts";
import { conditionIs } from "../../api/conditions.ts";
import { isAllSuspended } from "../../api/suspensions.ts";
import { nextOpening } from "../../api/windows.ts";
import { activePause } from "../../desired/settings.ts";
import { checkUpdate } from "../../updates/check-update.ts";
import { findWithdrawn } from "../../updates/preconditions.ts";
import { chooseAutoUpdate } from "../../updates/target.ts";
import type { ClusterSnapshot } from "../snapshot.ts";

/**
 * The update that `--enable-auto-update` should request once `status` is written. The request waits for a maintenance
 * window, so that it names the release that is newest at that time.
 */
export function autoUpdate(
  { cluster, enableAutoUpdate, updates, now }: ClusterSnapshot,
  status: ClusterVersionStatus,
): { request?: DesiredUpdate; requeueAt?: number } {
  const { rawSpec, spec, inputs } = cluster;
  if (!enableAutoUpdate || !inputs.clusterVersion || rawSpec.desiredUpdate?.mode || activePause(spec, now)) return {};
  // After a restart the list is the last process's, and may have a release that has been withdrawn since.
  if (isAllSuspended(spec, now) || updates.status?.isAsking) return {};
  // A refused request for a withdrawn release must not keep its fix away.
  const isVoid =
    conditionIs(status.conditions, "ReleaseAccepted", "False") &&
    findWithdrawn(cluster.status.withdrawn, rawSpec.desiredUpdate?.image);
  if (!isVoid && !conditionIs(status.conditions, "ReleaseAccepted", "True")) return {};
  const clusterVersion = {
    ...cluster.clusterVersion,
    spec: isVoid ? { ...rawSpec, desiredUpdate: undefined } : rawSpec,
    status,
  };
  const written = { ...cluster, clusterVersion };
  // A repository's graph offers only the hops that the precondition allows. An update service may offer any.
  const options = { isHopAllowed: updates.status?.isFromRepository };
  const request = chooseAutoUpdate(clusterVersion, (to) => checkUpdate(written, to, options).blockers.length === 0);
  const opensAt = request && nextOpening(spec.windows, now);
  return opensAt === now ? { request } : { requeueAt: opensAt };
}
