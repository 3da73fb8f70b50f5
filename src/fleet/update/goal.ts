// The release that a fleet is updated to, and its name in each cluster. Pure.
import type { ClusterVersion } from "../../api/cluster-version.ts";
import { digestInName, type UpdateRequest } from "../../updates/client/validate.ts";

/** `toImage` has a digest. With `changeRepository`, it is requested under that very name. */
export type Goal = Pick<UpdateRequest, "to" | "toImage" | "acceptRisk" | "allowNotRecommended" | "waive"> & {
  rollbackAfter?: number;
  changeRepository?: boolean;
};

type Named = { version?: string; image?: string };

/** Sites serve one digest under different names. */
export function isGoal({ to, toImage }: Goal, { version, image }: Named): boolean {
  return toImage ? digestInName(image) === digestInName(toImage) : version === to;
}

function offered({ status }: ClusterVersion): Named[] {
  return [...(status.availableUpdates ?? []), ...(status.conditionalUpdates ?? []).map(({ release }) => release)];
}

/** The version of an image, if the cluster has had it or is offered it. */
export function versionIn(cluster: ClusterVersion, image: string | undefined): string | undefined {
  const known = [...(cluster.status.history ?? []), ...offered(cluster)];
  return digestInName(image) && known.find((one) => isGoal({ toImage: image }, one))?.version;
}

/** The name under which this cluster gets `toImage`: that in its update graph, or else in the repository that it last pulled from. */
export function imageFor(cluster: ClusterVersion, goal: Goal): string | undefined {
  const { toImage, changeRepository } = goal;
  if (!toImage || changeRepository) return toImage;
  const listed = offered(cluster).find((one) => isGoal(goal, one))?.image;
  // A release that came from a folder has no digest, and one that came from a file has a host under `.invalid`.
  const pulled = cluster.status.history?.find(({ image }) => digestInName(image) && !/^[^/]*\.invalid\//.test(image));
  return listed ?? pulled?.image.replace(/(:[^:/@]+)?@.*/, `@${digestInName(toImage)}`) ?? toImage;
}
