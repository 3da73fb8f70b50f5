// What a cluster does with a release that is uploaded as a file. Pure.
import type { ClusterVersion } from "../api/cluster-version.ts";
import { shellWord } from "../api/text.ts";
import { isAmong, isCompleted, isSameRelease, type ReleaseName } from "./history.ts";
import { resolveTarget } from "./target.ts";

/**
 * The images whose uploads must stay: that of a request which waits or is refused, and those that were accepted and are
 * not among `stored` yet. Of the history, only what is since the last completed release can still be applied.
 */
export function neededUploads({ spec, status }: ClusterVersion, stored: readonly ReleaseName[]): string[] {
  const { history = [] } = status;
  const completed = history.findIndex(isCompleted);
  const recent = completed < 0 ? history : history.slice(0, completed + 1);
  const unstored = recent.filter((entry) => !isAmong(entry, stored)).map(({ image }) => image);
  const target = resolveTarget(spec.desiredUpdate, status);
  return target.kind === "target" && target.image !== history[0]?.image ? [target.image, ...unstored] : unstored;
}

/** The repository whose copies of the images the cluster runs, going by the newest release of `history` that is `known`. */
export function siteRepository(
  history: readonly ReleaseName[],
  known: readonly (ReleaseName & { imagesFrom?: string })[],
): string | undefined {
  return history.flatMap((entry) => known.find((one) => isSameRelease(one, entry)) ?? [])[0]?.imagesFrom;
}

export const copyCommand = (path: string, repository: string): string =>
  `keelson release push ${shellWord(path)} ${shellWord(repository)} --with-images`;

export const notCopiedText = (repository: string, path: string): string =>
  `the cluster runs the copies in ${repository}, which lacks the images of this release. To copy them: ${copyCommand(path, repository)}`;
