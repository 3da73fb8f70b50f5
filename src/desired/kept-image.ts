// A rollback does not take Keelson itself back. An older one may misread the rollback, and drop what the CRDs retain.
import { type JsonObject, objectsAt } from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { deploymentName } from "../api/operator-refs.ts";
import type { KeptImage } from "../api/release-state.ts";
import { bodyOf, type Manifest } from "../release/format/release.ts";

/** The manifest by which a release updates Keelson, if it has one. `namespace` is the operator's. */
export function ownDeploymentIn(manifests: readonly Manifest[], namespace: string): Manifest | undefined {
  return manifests.findLast(
    ({ ref }) => isKind(ref, kinds.deployment) && ref.namespace === namespace && ref.name === deploymentName,
  );
}

/** Keelson's container, in its Deployment or in one of its pods. */
export function ownContainer(object: KubeObject): JsonObject | undefined {
  const containers = objectsAt(
    object,
    "spec",
    ...(isKind(object, kinds.pod) ? [] : ["template", "spec"]),
    "containers",
  );
  return containers.find(({ name }) => name === deploymentName) ?? containers[0];
}

/** Changes Keelson's Deployment in place, if it still names the image that the rollback's release named. */
export function keepImage(body: KubeObject, kept: KeptImage | undefined): void {
  const container = kept && ownContainer(body);
  if (container && container["image"] === kept.stated) container["image"] = kept.running;
}

export function isStillKept(kept: KeptImage, manifests: readonly Manifest[]): boolean {
  const manifest = manifests.findLast(({ key }) => key === kept.object);
  return manifest !== undefined && ownContainer(bodyOf(manifest))?.["image"] === kept.stated;
}
