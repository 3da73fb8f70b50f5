import { isJsonObject, sameJson, valueAt } from "../api/json.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { parseReleaseState, type ReleaseState, type ReleaseStateSpec } from "../api/release-state.ts";
import { readSpecCopy, makeSpecCopy, specCopyPatch } from "../api/spec-copy.ts";
import { retry } from "../kube/backoff.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";

/**
 * Replaces the fields of ReleaseState's spec that `edit` returns, and removes those that it gives as `undefined`. Lists
 * are replaced whole, so the write is guarded by the version that was read. Returns the state from before.
 */
export function editSpec(
  client: KubeClient,
  edit: (spec: ReleaseStateSpec) => ReleaseStateSpec,
): Promise<ReleaseState> {
  const attempt = async (): Promise<ReleaseState> => {
    const live = await client.get(releaseStateRef);
    // Until the operator recreates a deleted ReleaseState, the copy of its spec on ClusterVersion applies.
    const current = live ?? {
      ...kinds.releaseState,
      metadata: { name: releaseStateRef.name },
      spec: readSpecCopy(await client.get(clusterVersionRef))?.spec,
    };
    const before = parseReleaseState(current);
    const edited = edit(before.spec);
    if (Object.entries(edited).every(([key, value]) => sameJson(value, valueAt(current, "spec", key)))) return before;
    const next = { ...current, spec: { ...(isJsonObject(current["spec"]) && current["spec"]), ...edited } };
    // Strict, because a CRD from an older Keelson would silently drop the fields that it does not know.
    const written = await (live ? client.replace(next, { strict: true }) : client.create(next, { strict: true }));
    // The operator saves the copy too, and reports a failure. This is for when none is running.
    await saveCopy(client, written).catch(() => {});
    return before;
  };
  return retry(attempt, new AbortController().signal, (error) => {
    if (hasCode(error, 400) && error.message.includes('unknown field "spec.'))
      throw new Error(`the cluster's Keelson is too old for this, so nothing was changed: ${error.message}`);
    if (!hasCode(error, 409)) throw error;
  });
}

async function saveCopy(client: KubeClient, state: KubeObject): Promise<void> {
  const clusterVersion = await client.get(clusterVersionRef, { metadataOnly: true });
  const patch = clusterVersion && specCopyPatch(clusterVersion, makeSpecCopy(state));
  if (patch) await client.patch(clusterVersionRef, patch, { metadataOnly: true });
}
