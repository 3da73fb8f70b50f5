// Tells a user where a release's images come from, and which of them a site's copies do not cover.
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import type { Manifest, Release } from "../../release/format/release.ts";
import { countImages, imagesNotCopied } from "../../updates/missing-images.ts";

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
