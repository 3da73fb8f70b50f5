// Finds the leftovers that a user has named, and checks all of them before any is deleted.
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KubeObject, objectKey, type ObjectRef, qualifiedName, refOf } from "../../api/object.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import { isKept, settingsOf } from "../../desired/settings.ts";
import { listed } from "../../explain/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ClusterListing } from "../../rollout/preview/cluster-listing.ts";
import { cascadeOf } from "../../rollout/preview/deletions.ts";
import { findMarked, isNamedBy } from "../../rollout/prune/find.ts";
import { bindsKeelson, reasonByName } from "../../rollout/prune/reasons.ts";
import { decodeRecord, type Entry, isCurrent, keyOf, leftoversIn } from "../../rollout/prune/record.ts";
import { exemptCommand } from "../../rollout/remedies.ts";
import { type ClusterState, historyOf } from "../../updates/cluster-state.ts";
import { isSameRelease } from "../../updates/history.ts";

type Request = { kind: string; names: string[]; dryRun?: boolean; cascade?: boolean };
export type NamedDeletion = { live: KubeObject; takesWithIt: ObjectRef[] };

/** Kubernetes puts these into every namespace. */
const automatic = ["ServiceAccount default", "ConfigMap kube-root-ca.crt"];

export async function planDeletions(
  client: KubeClient,
  cluster: ClusterState,
  request: Request,
): Promise<{ deletions: NamedDeletion[]; gaps: string[] }> {
  const record = decodeRecord(cluster.status.written);
  if (record && !isSameRelease(record.release, historyOf(cluster)[0]))
    throw new Error("the operator has yet to start on the accepted release, which may have these objects again");
  const leftovers = leftoversIn(record);
  const current = record?.entries.filter(isCurrent).map(({ ref }) => ref) ?? [];
  const roots = [];
  for (const name of new Set(request.names)) {
    const { ref } = findLeftover(leftovers, current, request.kind, name);
    const live = await findMarked(client, ref);
    if (!live) throw new Error(`${objectKey(ref)} has gone, or is no longer Keelson's`);
    if (await isNamedBy(client, live, current)) throw new Error(`${objectKey(ref)} is part of the current release`);
    roots.push({ live, orphans: false });
  }

  const listing = await ClusterListing.create(client);
  await listing.listAllKinds();
  const taken = await cascadeOf(client, listing, roots);
  const deletions = roots.map((root) => ({ live: root.live, takesWithIt: taken.get(root) ?? [] }));
  const currentKeys = new Set(current.map((ref) => objectKey(listing.scoped(ref))));
  for (const deletion of deletions) {
    checkAllowed(deletion, cluster, currentKeys);
    if (!request.cascade && !request.dryRun) checkNamed(deletion, new Set(leftovers.map(keyOf)), listing.gaps);
  }
  return { deletions, gaps: listing.gaps };
}

function findLeftover(leftovers: Entry[], current: ObjectRef[], kind: string, name: string): Entry {
  const matches = (ref: ObjectRef): boolean =>
    qualifiedName(ref) === name && [ref.kind, groupKind(ref)].some((one) => one.toLowerCase() === kind.toLowerCase());
  const found = leftovers.filter(({ ref }) => matches(ref));
  const exact = found.find(({ ref }) => groupKind(ref) === kind);
  if (!exact && found.length > 1)
    throw new Error(`that may be ${found.map(keyOf).join(" or ")}: give the kind's group`);
  const entry = exact ?? found[0];
  if (entry) return entry;
  const isInRelease = current.some(matches);
  // A short kind, as in pvc, or a name without its namespace, is not enough to delete by.
  const alike = isInRelease ? [] : leftovers.filter(({ ref }) => [ref.name, qualifiedName(ref)].includes(name));
  if (alike.length > 0)
    throw new Error(`nothing was deleted: give the kind and name in full, as in ${listed(alike.map(keyOf), 5)}`);
  const problem = isInRelease ? "is part of the current release" : "is not a leftover";
  throw new Error(`${kind} ${name} ${problem}: "keelson prune" lists those that can be deleted`);
}

/** No flag overrules these. */
function checkAllowed({ live, takesWithIt }: NamedDeletion, cluster: ClusterState, current: Set<string>): void {
  const namespace = cluster.status.lease?.split("/")[0] || defaultNamespace;
  const rules = { settings: settingsOf(cluster, Date.now()), overrides: undefined, namespace };
  const object = refOf(live);
  for (const ref of [object, ...takesWithIt]) {
    const subject =
      ref === object ? objectKey(ref) : `${objectKey(object)} would take ${objectKey(ref)} with it, which`;
    if (current.has(objectKey(ref))) throw new Error(`${subject} is part of the current release`);
    if (reasonByName(ref, rules) === "Keelson" || bindsKeelson(live, namespace))
      throw new Error(`${subject} is part of Keelson itself: see "keelson uninstall"`);
    if (isKept(rules.settings, ref))
      throw new Error(`${subject} is exempt from deletion. First run: ${exemptCommand(ref, ["--keep", "--remove"])}`);
  }
}

/** A workload's pods and a claim's volume are expected to go with it. Data that was not named is not. */
function checkNamed({ live, takesWithIt }: NamedDeletion, leftovers: Set<string>, gaps: readonly string[]): void {
  const isContainer = isKind(live, kinds.namespace, kinds.crd);
  const unnamed = takesWithIt
    .filter((ref) => !automatic.includes(`${groupKind(ref)} ${ref.name}`))
    .filter((ref) => isContainer || isKind(ref, kinds.claim, kinds.namespace) || leftovers.has(objectKey(ref)))
    .map(objectKey);
  // A CRD holds only objects of its own group.
  const group = isKind(live, kinds.crd) ? live.metadata.name.replace(/^[^.]*\./, "") : "";
  const gap = isContainer && gaps.find((one) => one.includes(group));
  const what = unnamed.length > 0 ? listed(unnamed, 10) : gap && `what cannot be seen (${gap})`;
  if (what)
    throw new Error(
      `nothing was deleted, because ${objectKey(refOf(live))} would take with it ${what}. ` +
        "Use --dry-run to see it all, and --cascade to go ahead",
    );
}
