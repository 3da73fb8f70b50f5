// Which images the precondition MissingImages looks for, and what it makes of the answers. The operator and `diff` share this.
import { groupBy } from "../api/group-by.ts";
import { stringAt } from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import { truncate } from "../api/text.ts";
import type { SelectedRelease } from "../desired/selection.ts";
import type { AcceptedValues } from "../desired/values/accepted.ts";
import { appliedManifests } from "../desired/values/revisions.ts";
import { containersOf } from "../release/format/containers.ts";
import { repositoryOf, withoutPinnedTag, wordPattern } from "../release/format/image-words.ts";
import { bodyOf, jsonOf, type Manifest, type Release } from "../release/format/release.ts";
import { isOverridden } from "../release/format/select.ts";
import type { Presence } from "../release/registry/presence.ts";
import { seedDigest } from "../release/store/secrets.ts";
import { uploadDigest } from "../release/store/uploads.ts";
import { withhold } from "../release/values/withhold.ts";
import { type ClusterState, historyOf } from "./cluster-state.ts";
import { isSameRelease } from "./history.ts";
import { rollbackTarget } from "./rollback.ts";

/** `missing` refuses the update. `warnings` and `unchecked` are lines for people, and are no risk that anyone accepts. */
export type ImageFindings = { missing: string[]; warnings: string[]; unchecked: string[] };

export const noImageFindings: ImageFindings = { missing: [], warnings: [], unchecked: [] };

const maxCauses = 10;

/** Where the release's images are asked for. A release from a file is in no registry, but a site's copies are. */
export const imageHome = ({ image, imagesFrom }: Release): string => (uploadDigest(image) && imagesFrom) || image;

const hasPods = (one: Manifest): boolean => !isKind(one.ref, kinds.crd) && /"(?:initC|c)ontainers"/.test(jsonOf(one));

/** The images that an update to this release needs from a registry. A rollback must work without one. */
export function imagesToCheck(cluster: ClusterState, { release, manifests }: SelectedRelease): string[] {
  if (seedDigest(release.image) || isSameRelease(rollbackTarget(historyOf(cluster)), release)) return [];
  const { overrides = [] } = cluster.clusterVersion.spec;
  const applied = manifests.filter((manifest) => !manifest.delete && !isOverridden(manifest.ref, overrides));
  const used = containerImages(applied);
  const pulled = new Set(used.filter(({ isPulled }) => isPulled).map(({ image }) => image));
  const listed = Object.values(release.images).map(withoutPinnedTag);
  const others = listed.filter((image) => !used.some((one) => one.image === image));
  // `image-references` also lists the images of objects that this cluster does not get, or that it never pulls.
  const inApplied = mentioned(others, applied);
  const inRelease = mentioned(
    others.filter((image) => !inApplied.has(image)),
    release.manifests,
  );
  const referenced = others.filter((image) => !inRelease.has(image));
  return [...new Set([...pulled, ...referenced])].toSorted();
}

/** Those of `images` that stand anywhere in the manifests. */
function mentioned(images: string[], manifests: readonly Manifest[]): Set<string> {
  if (images.length === 0) return new Set();
  const [wanted, found] = [new Set(images), new Set<string>()];
  for (const manifest of manifests) {
    if (isKind(manifest.ref, kinds.crd)) continue;
    for (const [word] of jsonOf(manifest)
      .replaceAll(/\\[nt]/g, " ")
      .matchAll(wordPattern))
      if (wanted.has(withoutPinnedTag(word))) found.add(withoutPinnedTag(word));
  }
  return found;
}

/** A secret value in a name is masked, which also keeps it from being sent to a registry. */
function containerImages(manifests: readonly Manifest[]): { image: string; isPulled: boolean }[] {
  return manifests.filter(hasPods).flatMap((manifest) =>
    containersOf(bodyOf(manifest)).flatMap((container) => {
      const image = withhold(stringAt(container, "image") ?? "", manifest.secret?.texts).trim();
      return image ? [{ image: withoutPinnedTag(image), isPulled: container["imagePullPolicy"] !== "Never" }] : [];
    }),
  );
}

/** The images that a release with copies still names elsewhere: those with no digest, or that depend on a value. */
export function imagesNotCopied({ images, imagesFrom }: Release, manifests: readonly Manifest[]): string[] {
  const used = containerImages(manifests.filter((manifest) => !manifest.delete)).filter(({ isPulled }) => isPulled);
  const all = new Set([...used.map(({ image }) => image), ...Object.values(images)]);
  return [...all].filter((image) => repositoryOf(image) !== imagesFrom).toSorted();
}

export function imagesInUse(release: Release | undefined, values: AcceptedValues | undefined): string[] {
  if (!release) return [];
  const manifests = appliedManifests(values, { ...release, manifests: release.manifests.filter(hasPods) });
  return [
    ...Object.values(release.images).map(withoutPinnedTag),
    ...containerImages(manifests).map(({ image }) => image),
  ];
}

/**
 * `inUse` are the images of the last completed release. One of those refuses nothing: nodes may have it, and staying
 * at that release would not bring it back.
 */
export function judgeImages({ absent, unchecked }: Presence, inUse: readonly string[]): ImageFindings {
  const old = absent.filter((image) => inUse.includes(image));
  const groups = groupBy(unchecked, ({ cause }) => cause);
  const lines = groups.slice(0, maxCauses).map((group) => {
    const images = group.map(({ image }) => image);
    return `${countImages(images, 1)}: ${truncate(group[0].cause, 300)}`;
  });
  const others = groups.slice(maxCauses).flatMap((group) => group.map(({ image }) => image));
  return {
    missing: absent.filter((image) => !old.includes(image)),
    warnings: old.length > 0 ? [`The registry lacks ${countImages(old, 3)}, which the running release uses too`] : [],
    unchecked: others.length > 0 ? [...lines, `${countImages(others, 1)}: other causes`] : lines,
  };
}

/** As in "5 images (a, b and 3 more)". */
export function countImages(images: readonly string[], maxNamed: number): string {
  const named = images.slice(0, maxNamed).map((image) => truncate(image, 400));
  const more = images.length > maxNamed ? ` and ${images.length - maxNamed} more` : "";
  return `${images.length} image${images.length === 1 ? "" : "s"} (${named.join(", ")}${more})`;
}

/** For when the settings that say how to reach registries cannot be read. */
export function nothingChecked(images: readonly string[], cause: string): Presence {
  return { absent: [], unchecked: images.map((image) => ({ image, cause })) };
}
