import { type AutoRollbackSettings, maxRollbackRequests } from "../../api/auto-rollback.ts";
import type { ClusterVersion } from "../../api/cluster-version.ts";
import { sameJson } from "../../api/json.ts";
import { releaseStateRef } from "../../api/kinds.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { autoRollbackOf } from "../auto-rollback.ts";
import { editSpec } from "../edit-spec.ts";
import type { ReleaseName } from "../history.ts";
import { digestInName } from "./validate.ts";

/** `rollbackAfter` is in milliseconds, and 0 means never. Without `release`, the request is withdrawn. */
type Request = { release?: ReleaseName; rollbackAfter?: number };

/** Returns the settings afterwards. Empty ones are removed. */
export async function editAutoRollback(
  client: KubeClient,
  edit: (settings: AutoRollbackSettings) => AutoRollbackSettings,
): Promise<AutoRollbackSettings> {
  const { spec } = await editSpec(client, ({ autoRollback = {} }) => {
    const edited = edit(autoRollback);
    return sameJson(edited, autoRollback) ? {} : { autoRollback: sameJson(edited, {}) ? undefined : edited };
  });
  return edit(spec.autoRollback ?? {});
}

/**
 * Stores what goes with a request, in place of what went with the last one for that release: its time, and the consent
 * to try it again after an automatic rollback. A tool that only writes `spec.desiredUpdate` gives no such consent.
 */
export async function setRequestRollback(
  client: KubeClient,
  { status: { history = [] } }: ClusterVersion,
  { release, rollbackAfter }: Request,
): Promise<AutoRollbackSettings> {
  // An ordinary request needs no access to ReleaseState, and the cluster may have none.
  const state = await client.get(releaseStateRef).catch((error: unknown) => {
    if (rollbackAfter !== undefined || !hasCode(error, 403)) throw error;
  });
  if (!state && rollbackAfter === undefined) return {};
  if (!state)
    throw new Error("--rollback-after cannot be stored: the cluster has no ReleaseState, so Keelson is not running");
  if (!release) return editAutoRollback(client, ({ afterSeconds }) => ({ afterSeconds }));
  const digest = digestInName(release.image);
  const record = autoRollbackOf(history, parseReleaseState(state).status.autoRollbacks, release);
  return editAutoRollback(client, ({ requests = [], ...rest }) => {
    const own = digest && rollbackAfter !== undefined ? [{ digest, afterSeconds: rollbackAfter / 1000 }] : [];
    const all = [...requests.filter((one) => one.digest !== digest), ...own].slice(-maxRollbackRequests);
    return { ...rest, requests: all.length > 0 ? all : undefined, retry: record?.id };
  });
}
