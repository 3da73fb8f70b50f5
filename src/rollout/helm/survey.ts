// Finds out which of a rollout's new components Helm has already installed. The operator and `diff` share it.
import { groupBy } from "../../api/group-by.ts";
import { qualifiedName } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import type { HelmComponent } from "../../api/release-state.ts";
import { unsurveyedManifests } from "../../desired/helm.ts";
import type { DesiredState } from "../../desired/state.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import { isOtherVersion, keptFieldsOf } from "./compare.ts";
import { type HelmRelease, isReplacedBy, listHelmReleases, type Pair, pairsOf, readRendered } from "./records.ts";

/** `desired.fromHelm`, with what this rollout adds to it. It only reads. */
export async function surveyHelm(client: KubeClient, desired: DesiredState): Promise<readonly HelmComponent[]> {
  const manifests = unsurveyedManifests(desired);
  const found: HelmComponent[] = [];
  for (const release of manifests.length > 0 ? await listHelmReleases(client) : []) {
    const rendered = await readRendered(client, release);
    if (!rendered || !isReplacedBy(release, rendered, manifests)) continue;
    const [pairs, hooks] = [rendered.objects, rendered.hooks].map((objects) =>
      pairsOf(objects, rendered.namespace, manifests),
    );
    if (!pairs || !hooks || (pairs.length > 0 && !(await hasLiveObject(client, release, pairs)))) continue;
    const newest = release.revisions.at(-1);
    const isUpgrade = newest?.status !== "deployed" || pairs.some(isOtherVersion);
    const due = isInstalled(release) ? isUpgrade && "upgrade" : "install";
    const kept = keptFieldsOf(pairs, newest?.number ?? 1);
    for (const [first, ...others] of groupBy(
      [...pairs, ...hooks].map(({ ours }) => ours),
      ({ component }) => component,
    )) {
      const own = [first, ...others];
      if (!isOwnedBy(own, manifests)) continue;
      found.push({
        component: first.component ?? "",
        release: qualifiedName(release),
        rollout: desired.rolloutId,
        ...(due && { hooks: due }),
        kept: kept.filter(({ object }) => own.some(({ key }) => key === object)),
      });
    }
  }
  const earlier = desired.fromHelm.filter(({ component }) => !found.some((one) => one.component === component));
  return [...earlier, ...found];
}

/** A first revision that failed, or is pending, did not finish the install. */
function isInstalled({ revisions }: HelmRelease): boolean {
  const statuses = revisions.map(({ status }) => status);
  const sinceInstall = statuses.slice(statuses.findLastIndex((status) => status.startsWith("uninstall")) + 1);
  return sinceInstall.includes("deployed") || sinceInstall.includes("superseded");
}

/** A record can outlive its objects. */
async function hasLiveObject(client: KubeClient, { name }: HelmRelease, pairs: Pair[]): Promise<boolean> {
  const refs = pairs.map(({ ours }) => ours.ref);
  for (const ref of refs.some(isWorkload) ? refs.filter(isWorkload) : refs) {
    const live = await client.get(ref, { metadataOnly: true });
    if (live?.metadata.annotations?.["meta.helm.sh/release-name"] === name) return true;
  }
  return false;
}

/** A component with workloads of its own is not Helm's just because it took in, say, the chart's Namespace. */
function isOwnedBy(shared: Manifest[], manifests: readonly Manifest[]): boolean {
  const hasWorkload = manifests.some(({ component, ref }) => component === shared[0]?.component && isWorkload(ref));
  return !hasWorkload || shared.some(({ ref }) => isWorkload(ref));
}
