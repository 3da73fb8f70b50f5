import type { ClusterVersion, DesiredUpdate } from "../../api/cluster-version.ts";
import { conditionIs } from "../../api/conditions.ts";
import { nextOpening } from "../../api/windows.ts";
import { chooseAutoUpdate } from "../../updates/target.ts";
import { activePause } from "../pilot.ts";
import { type AcceptanceInput, preconditionsFor } from "./accept.ts";

/**
 * The request that `--enable-auto-update` should make of the ClusterVersion as it was just `written`, and when. It is
 * made only once a window is open, so that it is for the newest release of that moment.
 */
export function autoUpdate(
  input: AcceptanceInput,
  written: ClusterVersion,
): { request: DesiredUpdate; at: number } | undefined {
  const { mode, wishes, now } = input;
  if (mode || activePause(wishes, now) || !conditionIs(written.status.conditions, "ReleaseAccepted", "True"))
    return undefined;
  const request = chooseAutoUpdate(
    written,
    (target) => preconditionsFor({ ...input, clusterVersion: written }, target, false).blockers.length === 0,
  );
  const at = request && nextOpening(wishes.windows, now);
  return request && at !== undefined ? { request, at } : undefined;
}
