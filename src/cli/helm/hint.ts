import { qualifiedName } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import { isReplacedBy, listHelmReleases, readRendered } from "../../rollout/helm/records.ts";

/** What to say after an install. It is empty unless Helm still has a release that the manifests replace. */
export async function retireHint(client: KubeClient, manifests: readonly Manifest[]): Promise<string[]> {
  const names: string[] = [];
  for (const release of await listHelmReleases(client)) {
    const rendered = await readRendered(client, release);
    if (rendered && isReplacedBy(release, rendered, manifests)) names.push(qualifiedName(release));
  }
  if (names.length === 0) return [];
  return [
    `"helm uninstall" of ${names.join(", ")} would delete Keelson's objects. To prevent that: keelson helm retire`,
  ];
}
