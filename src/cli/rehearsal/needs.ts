// What pods need that the cluster does not have once the release has completed.
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hookOf } from "../../release/format/hooks.ts";
import { podNeeds } from "../../release/format/pod-needs.ts";
import { bodyOf, type Manifest, type Release } from "../../release/format/release.ts";
import { mapParallel } from "../../rollout/parallel.ts";
import { type Checked, manifestsOf } from "./fields.ts";
import type { Remark } from "./findings.ts";

export async function absentNeeds(
  client: KubeClient,
  { plan, reported, signal }: Checked,
  from?: Release,
): Promise<Remark[]> {
  const manifests = manifestsOf(plan);
  function judge(manifest: Manifest, need: string): Remark[] {
    const remark = (reason: Remark["reason"], why: string): Remark[] => [
      { reason, manifest, message: `${manifest.key} needs ${need}, ${why}` },
    ];
    // Only a workload has further pods to start.
    const isLasting = isWorkload(manifest.ref) && !hookOf(manifest.annotations);
    // A cluster puts that ConfigMap into every namespace.
    if (reported.has(need) || need.endsWith("/kube-root-ca.crt")) return [];
    if (manifests.some(({ key }) => key === need))
      return isLasting ? remark("Deadlock", "which is a hook that was not due or has been cleaned up") : [];
    return isLasting && from?.manifests.some((one) => one.key === need && !one.delete)
      ? remark("Deadlock", "which the update deletes, so its next pod cannot start")
      : remark("NotChecked", "which something else must create");
  }
  const users = manifests.filter(
    ({ ref, key }) => (isWorkload(ref) || isKind(ref, kinds.job, kinds.pod)) && !reported.has(key),
  );
  const uses = users.flatMap((manifest) => podNeeds(bodyOf(manifest)).map((need) => ({ manifest, need })));
  const remarks = await mapParallel(uses, signal, async ({ manifest, need }) =>
    (await client.get(need, { metadataOnly: true })) ? [] : judge(manifest, objectKey(need)),
  );
  return remarks.flat();
}
