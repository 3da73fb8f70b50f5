import { releaseStateRef } from "../../api/kinds.ts";
import { parseReleaseState, type ReleaseStateStatus } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { watchUntil } from "../../updates/client/watch-until.ts";

/** Waits for the operator to write a status that shows an edit of the spec. Undefined if it does not in time. */
export async function confirmedStatus(
  client: KubeClient,
  timeoutMs: number,
  isConfirmed: (status: ReleaseStateStatus) => boolean,
): Promise<ReleaseStateStatus | undefined> {
  let status: ReleaseStateStatus | undefined;
  const outcome = await watchUntil(client, { timeoutMs, onDisconnected: () => {} }, (watch) => {
    const cache = watch(releaseStateRef);
    return () => {
      const object = cache.get(releaseStateRef);
      status = object?.["status"] ? parseReleaseState(object).status : undefined;
      return status !== undefined && isConfirmed(status);
    };
  });
  return outcome === "Met" ? status : undefined;
}
