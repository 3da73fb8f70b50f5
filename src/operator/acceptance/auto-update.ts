import type { ClusterVersionStatus, DesiredUpdate } from "../../api/cluster-version.ts";
import { conditionIs } from "../../api/conditions.ts";
import { isAllSuspended } from "../../api/suspensions.ts";
import { nextOpening } from "../../api/windows.ts";
import { activePause } from "../../desired/settings.ts";
import { checkUpdate } from "../../updates/check-update.ts";
import { chooseAutoUpdate } from "../../updates/target.ts";
import type { ClusterSnapshot } from "../snapshot.ts";

/**
 * The update that `--enable-auto-update` should request once `status` is written. The request waits for a maintenance
 * window, so that it names the release that is newest at that time.
 */
export function autoUpdate(
  { cluster, enableAutoUpdate, now }: ClusterSnapshot,
  status: ClusterVersionStatus,
): { request?: DesiredUpdate; requeueAt?: number } {
  const { rawSpec, spec, inputs } = cluster;
  if (!enableAutoUpdate || !inputs.clusterVersion || rawSpec.desiredUpdate?.mode || activePause(spec, now)) return {};
  if (isAllSuspended(spec, now) || !conditionIs(status.conditions, "ReleaseAccepted", "True")) return {};
  const clusterVersion = { ...cluster.clusterVersion, spec: rawSpec, status };
  const written = { ...cluster, clusterVersion };
  const request = chooseAutoUpdate(clusterVersion, (target) => checkUpdate(written, target).blockers.length === 0);
  const opensAt = request && nextOpening(spec.windows, now);
  return opensAt === now ? { request } : { requeueAt: opensAt };
}
