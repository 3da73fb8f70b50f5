import { isJsonObject, sameJson, valueAt } from "../api/json.ts";
import { kinds, releaseStateRef } from "../api/kinds.ts";
import { parseReleaseState, type ReleaseState, type ReleaseStateSpec } from "../api/release-state.ts";
import { retry } from "../kube/backoff.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";

/**
 * Replaces the fields of ReleaseState's spec that `edit` returns, and removes those that it gives as `undefined`. Lists
 * are replaced whole, so the write is guarded by the version that was read. Returns the state from before.
 */
export function editWishes(
  client: KubeClient,
  edit: (wishes: ReleaseStateSpec) => ReleaseStateSpec,
): Promise<ReleaseState> {
  const attempt = async (): Promise<ReleaseState> => {
    const live = await client.get(releaseStateRef);
    const before = parseReleaseState(live);
    const edited = edit(before.spec);
    if (Object.entries(edited).every(([key, value]) => sameJson(value, valueAt(live, "spec", key)))) return before;
    const spec = { ...(isJsonObject(live?.["spec"]) && live["spec"]), ...edited };
    // Strict, since a CRD from an older Keelson would drop what it does not know, and the wish would seem granted.
    if (live) await client.replace({ ...live, spec }, { strict: true });
    else
      await client.create({ ...kinds.releaseState, metadata: { name: releaseStateRef.name }, spec }, { strict: true });
    return before;
  };
  return retry(attempt, new AbortController().signal, (error) => {
    if (!hasCode(error, 409)) throw error;
  });
}
