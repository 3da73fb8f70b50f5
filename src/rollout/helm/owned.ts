import { type KubeObject, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import { isReplacedBy, isSameObject, listHelmReleases, readRendered } from "./records.ts";

/**
 * Those of `objects` that belong to a Helm release which is not retired, and which `manifests` do not replace. That is so
 * after the rollback of a takeover, and when a release has been given back to Helm.
 */
export async function ownedByHelm(
  client: KubeClient,
  objects: readonly KubeObject[],
  manifests: readonly Manifest[],
): Promise<Set<KubeObject>> {
  const owned = new Set<KubeObject>();
  for (const release of await listHelmReleases(client)) {
    const rendered = await readRendered(client, release);
    if (!rendered || isReplacedBy(release, rendered, manifests)) continue;
    const theirs = [...rendered.objects, ...rendered.hooks];
    for (const live of objects)
      if (theirs.some((one) => isSameObject(one, rendered.namespace, refOf(live)))) owned.add(live);
  }
  return owned;
}
