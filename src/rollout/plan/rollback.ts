// What sets the plan of a rollback apart from that of an update.
import { isKind, kinds } from "../../api/kinds.ts";
import { isWorkload } from "../../api/readiness.ts";
import type { Removal, RollbackSurvey } from "../../api/release-state.ts";
import { toManifest } from "../../release/format/manifest.ts";
import type { Manifest } from "../../release/format/release.ts";
import { Inventory } from "../state/inventory.ts";
import { type Entry, runsToEnd } from "./hook-order.ts";

/** The components of a level keep their order, and so do the manifests of a component. */
export function withLevelsReversed(groups: readonly Manifest[][]): Manifest[][] {
  const levels: Manifest[][][] = [];
  for (const [index, group] of groups.entries()) {
    if (index === 0 || group[0]?.runLevel !== groups[index - 1]?.[0]?.runLevel) levels.push([]);
    levels.at(-1)?.push(group);
  }
  return levels.toReversed().flat();
}

/** No release has this manifest. It gives the removal a step, with a place in the order, a verdict and a preview. */
export function removalEntry(removal: Removal): Entry {
  const { apiVersion, kind, namespace, name } = removal.object;
  const manifest = toManifest("", { body: { apiVersion, kind, metadata: { namespace, name } }, line: 0 });
  return { manifest: { ...manifest, component: removal.component, delete: true }, removal };
}

/** The release did this deletion when it was first applied. An object of that name now holds what came after. */
export function deletesData(manifest: Manifest): boolean {
  return manifest.delete && isKind(manifest.ref, kinds.namespace, kinds.crd, kinds.claim, kinds.volume);
}

type Placed = Entry & { chain: { stage: number } };

/** The steps that the rollback does not change. A lower level may be why they are not ready, so none waits for them. */
export function unchangedSteps<Step extends Placed>(steps: readonly Step[], { changed }: RollbackSurvey): Set<Step> {
  const keys = new Inventory(changed);
  const workloads = steps.filter(({ manifest: { ref, key } }) => isWorkload(ref) && keys.has(key));
  const isChanged = ({ manifest, hook, removal, chain }: Step): boolean => {
    if (removal) return !runsToEnd(manifest.ref);
    if (hook && !hook.lasting) return true;
    if (!isKind(manifest.ref, kinds.clusterOperator)) return keys.has(manifest.key) === true;
    // Its operator reports the old version only once that has been rolled back.
    const own = workloads.filter((workload) => workload.manifest.component === manifest.component);
    return own.length > 0 && own.every((workload) => workload.chain.stage <= chain.stage);
  };
  return new Set(steps.filter((step) => !isChanged(step)));
}
