// Tells a user where a release's images come from, and which of them a site's copies do not cover.
import type { StoredRelease } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import type { Manifest, Release } from "../../release/format/release.ts";
import { digestOfImage, isStandIn } from "../../release/format/relocate.ts";
import { namesRegistry } from "../../release/registry/reference.ts";
import { predatesCopies, unusedCopiesText } from "../../updates/copies.ts";
import { countImages, imagesNotCopied } from "../../updates/missing-images.ts";

/** For an install. Nothing is said of files, or where every image is in the registry of the release itself. */
export function imageSourceLines({ image, images, imagesFrom }: Release, stored?: readonly StoredRelease[]): string[] {
  if (imagesFrom && predatesCopies(stored, image)) return [`Warning: ${unusedCopiesText(image, imagesFrom)}`];
  if (imagesFrom) return [`Its images come from ${imagesFrom}`];
  const registries = new Set(Object.values(images).filter(digestOfImage).map(registryOf));
  if (isStandIn(image) || [...registries].every((registry) => registry === registryOf(image))) return [];
  const remedy = 'If the nodes cannot reach those, push it to a registry with "keelson release push --with-images"';
  return [`It comes with no copies of its images, which are in ${[...registries].toSorted().join(", ")}. ${remedy}`];
}

const registryOf = (image: string): string => (namesRegistry(image) && image.split("/")[0]) || "docker.io";

/** Empty for a release that names the original images. */
export async function copiesWarnings(
  client: KubeClient,
  release: Release,
  manifests: readonly Manifest[],
): Promise<string[]> {
  const { imagesFrom, copiedArchitectures: copied } = release;
  if (!imagesFrom) return [];
  const others = imagesNotCopied(release, manifests);
  const lacking = copied ? (await nodeArchitectures(client)).filter((name) => !copied.includes(name)) : [];
  return [
    others.length > 0 && `${imagesFrom} has no copy of ${countImages(others, 10)}: only pinned images are copied`,
    lacking.length > 0 &&
      `The images were copied for ${copied?.join(", ")}, so nodes with ${lacking.join(", ")} cannot pull them`,
  ].filter((line) => line !== false);
}

/** Someone who may preview a release need not be allowed to list nodes. */
async function nodeArchitectures(client: KubeClient): Promise<string[]> {
  try {
    const { items } = await client.list({ apiVersion: "v1", kind: "Node" }, { metadataOnly: true });
    return [...new Set(items.flatMap(({ metadata }) => metadata.labels?.["kubernetes.io/arch"] ?? []))].toSorted();
  } catch (error) {
    if (hasCode(error, 403)) return [];
    throw error;
  }
}
