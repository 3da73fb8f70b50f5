// What it means for an update that a cluster runs a site's copies of images. The operator and `diff` share this. Pure.
import type { StoredRelease } from "../api/release-state.ts";
import { shellWord } from "../api/text.ts";
import { repositoryOf } from "../release/format/image-words.ts";
import { digestOfImage } from "../release/format/relocate.ts";
import type { Release } from "../release/format/release.ts";
import type { Presence } from "../release/registry/presence.ts";
import { type ClusterState, historyOf } from "./cluster-state.ts";
import { wasVerified } from "./requested-release.ts";
import { rollbackTarget } from "./rollback.ts";
import { siteRepository } from "./uploads.ts";

/** The repository whose copies the cluster runs, if `target` has none, and so would go back to the originals. */
export function copiesLeftBy(cluster: ClusterState, target: Partial<Release>): string | undefined {
  return target.imagesFrom ? undefined : siteRepository(historyOf(cluster), cluster.status.stored ?? []);
}

/** The cluster's own copy of a release, if a request for `image` would take that. Its images then stay where they were. */
export function storedCopyFor(cluster: ClusterState, image: string): StoredRelease | undefined {
  const history = historyOf(cluster);
  const isKnown =
    wasVerified(history, image) || [history[0], rollbackTarget(history)].some((one) => one?.image === image);
  return isKnown ? cluster.status.stored?.find((one) => one.image === image) : undefined;
}

/** A name under which a release is a new request, and so is pulled again. The digest decides, and the tag is not read. */
export const nameWithCopies = (image: string): string => `${repositoryOf(image)}:with-images@${digestOfImage(image)}`;

/** Whether the cluster stored this release before its images were copied to where it came from. */
export const predatesCopies = (stored: readonly StoredRelease[] | undefined, image: string): boolean =>
  stored?.some((one) => one.image === image && !one.imagesFrom) ?? false;

export const unusedCopiesText = (image: string, repository: string): string =>
  `The cluster took this release before its images were copied to ${repository}. To run the copies: keelson update ${shellWord(nameWithCopies(image))}`;

/** The originals that an update would go back to. The nodes may have no way to those, so each must be seen to be there. */
export function imagesToFind(cluster: ClusterState, release: Release): string[] {
  return copiesLeftBy(cluster, release) ? Object.values(release.images).filter(digestOfImage) : [];
}

/** Any of `mustFind` that could not be checked counts as absent. */
export function requireFound({ absent, unchecked }: Presence, mustFind: readonly string[] = []): Presence {
  const digests = new Set(mustFind.map(digestOfImage));
  const isRequired = ({ image }: { image: string }): boolean => digests.has(digestOfImage(image));
  return {
    absent: [...absent, ...unchecked.filter(isRequired).map(({ image }) => image)],
    unchecked: unchecked.filter((one) => !isRequired(one)),
  };
}
