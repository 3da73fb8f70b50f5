import { type KubeObject, objectKey, type ObjectRef, qualifiedName, refOf } from "../../api/object.ts";
import { enabledCapabilities } from "../../desired/cluster.ts";
import { selectRelease } from "../../desired/selection.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import { isOverridden, selectManifests } from "../../release/format/select.ts";
import {
  type HelmRelease,
  isReplacedBy,
  listHelmReleases,
  pairsOf,
  readRendered,
  recordOwners,
} from "../../rollout/helm/records.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted } from "../../updates/history.ts";
import { type ClusterOptions, describeCluster, withClient, withKeelson } from "../cluster.ts";
import { readContext } from "../context.ts";
import { readRunning } from "../diff/releases.ts";
import { printToStderr, say } from "../output.ts";
import { listFluxReleases, wouldReinstall } from "./flux.ts";

export function runRetire(names: string[], options: ClusterOptions & { dryRun?: boolean }): Promise<void> {
  return withKeelson(options, async (client) => {
    const manifests = await managedManifests(client);
    const all = await listHelmReleases(client);
    const retiring: { release: HelmRelease; left: ObjectRef[] }[] = [];
    for (const release of names.length > 0 ? chosen(all, names, "Helm has no") : all) {
      const name = qualifiedName(release);
      const rendered = await readRendered(client, release);
      if (!rendered) {
        const problem = `the newest record of ${name} cannot be read, so it is left as it is`;
        if (names.length > 0) throw new Error(problem);
        warn(problem);
        continue;
      }
      const shared = pairsOf(rendered.objects, rendered.namespace, manifests);
      if (isReplacedBy(release, rendered, manifests) || (names.length > 0 && shared.length > 0)) {
        const lacking = rendered.objects.filter((object) => !shared.some(({ theirs }) => theirs === object));
        retiring.push({ release, left: await existing(client, lacking, rendered.namespace) });
      } else if (names.length > 0) throw new Error(`Keelson has adopted no object of ${name}`);
      else if (shared.length > 0) {
        const keys = shared.map(({ ours }) => ours.key).join(", ");
        warn(`${name} is not Keelson's, but uninstalling it would delete ${keys}. To retire it too, name it`);
      }
    }
    if (retiring.length === 0) return say("Helm has no release that Keelson has adopted.");

    const flux = await listFluxReleases(client);
    say(`In ${describeCluster(client)}:`);
    for (const { release, left } of retiring) {
      if (!options.dryRun) await setOwner(client, release, recordOwners.retired);
      say(`${options.dryRun ? "Would retire" : "Retired"} ${qualifiedName(release)}`);
      if (left.length > 0) say("  These are not in Keelson's release. They stay, and nothing manages them:");
      for (const ref of left) say(`    ${objectKey(ref)}`);
      for (const { metadata } of flux.filter((object) => wouldReinstall(object, release)))
        warn(
          `Flux's HelmRelease ${qualifiedName(metadata)} will try to install ${qualifiedName(release)} again. ` +
            `Suspend it, and only then delete it: flux suspend helmrelease -n ${metadata.namespace} ${metadata.name}`,
        );
    }
    if (!options.dryRun) say('Their history and values are kept: "keelson helm restore" gives a release back to Helm.');
  });
}

/** It works without Keelson in the cluster, for going back to Helm after an uninstall. */
export function runRestore(names: string[], options: ClusterOptions): Promise<void> {
  return withClient(options, async (client) => {
    const retired = await listHelmReleases(client, recordOwners.retired);
    if (names.length === 0) return say(retired.map(qualifiedName).join("\n") || "No Helm release is retired.");
    for (const release of chosen(retired, names, "there is no retired")) {
      await setOwner(client, release, recordOwners.helm);
      say(`Restored ${qualifiedName(release)}. "helm uninstall" would now delete its objects.`);
    }
  });
}

const warn = (text: string): void => printToStderr(`warning: ${text}`);

/** Those of the accepted release, once it has completed. */
async function managedManifests(client: KubeClient): Promise<Manifest[]> {
  const context = await readContext(client, {});
  const { cluster } = context;
  const release = isCompleted(historyOf(cluster)[0]) ? await readRunning(context) : undefined;
  if (!release)
    throw new Error('the install or update has not completed, so Helm may still be needed: see "keelson status"');
  const { features } = selectRelease(cluster, release, undefined);
  const manifests = selectManifests(release, { ...features, capabilities: new Set(enabledCapabilities(cluster)) });
  return manifests.filter(
    (manifest) => !manifest.delete && !isOverridden(manifest.ref, cluster.clusterVersion.spec.overrides),
  );
}

function chosen(releases: HelmRelease[], names: string[], none: string): HelmRelease[] {
  const found = names.flatMap((name) => {
    const named = releases.filter((release) => [release.name, qualifiedName(release)].includes(name));
    if (named.length === 0) throw new Error(`${none} release ${name}`);
    if (named.length > 1)
      throw new Error(`${name} may be ${named.map(qualifiedName).join(" or ")}: give its namespace`);
    return named;
  });
  return [...new Set(found)];
}

async function existing(client: KubeClient, objects: KubeObject[], namespace: string): Promise<ObjectRef[]> {
  const live = objects.map((object) => client.get({ namespace, ...refOf(object) }, { metadataOnly: true }));
  return (await Promise.all(live)).flatMap((object) => (object ? refOf(object) : []));
}

/** Helm has its newest revision for as long as it has any, so an interrupted run can be repeated. */
async function setOwner(client: KubeClient, { revisions }: HelmRelease, owner: string): Promise<void> {
  for (const { ref } of owner === recordOwners.helm ? revisions.toReversed() : revisions)
    await client.patch(ref, { metadata: { labels: { owner } } }, { metadataOnly: true });
}
