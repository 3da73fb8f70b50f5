// Flux installs a release again when its records have gone.
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { HelmRelease } from "../../rollout/helm/records.ts";

export async function listFluxReleases(client: KubeClient): Promise<KubeObject[]> {
  for (const version of ["v2", "v2beta2", "v2beta1"]) {
    const kind = { apiVersion: `helm.toolkit.fluxcd.io/${version}`, kind: "HelmRelease" };
    if (await client.discovery.resolve(kind)) return (await client.list(kind)).items;
  }
  return [];
}

/** Whether the HelmRelease is not suspended, and stands for this release in its own cluster. */
export function wouldReinstall(
  object: KubeObject,
  { name, namespace }: Pick<HelmRelease, "name" | "namespace">,
): boolean {
  const spec = (field: string): string | undefined => stringAt(object, "spec", field) || undefined;
  const wanted = spec("releaseName") ?? [spec("targetNamespace"), object.metadata.name].filter(Boolean).join("-");
  // Flux shortens a long name, and its status has the result.
  const names = [wanted, ...objectsAt(object, "status", "history").map((entry) => entry["name"])];
  const isActive = valueAt(object, "spec", "suspend") !== true && !valueAt(object, "spec", "kubeConfig");
  return isActive && names.includes(name) && (spec("storageNamespace") ?? object.metadata.namespace) === namespace;
}
