// The release that a fleet is updated to, and its name in each cluster. Pure.
import type { ClusterVersion } from "../../api/cluster-version.ts";
import { isStandIn } from "../../release/format/relocate.ts";
import { digestInName, type UpdateRequest } from "../../updates/client/validate.ts";

/** `toImage` has a digest. With `keepRepository`, each cluster pulls that digest from its own repository. */
export type Goal = Pick<UpdateRequest, "to" | "toImage" | "acceptRisk" | "allowNotRecommended" | "waive"> & {
  rollbackAfter?: number;
  keepRepository?: boolean;
  allowUnhealthy?: boolean;
  /** Values go with the request. */
  hasValues?: boolean;
};

type Named = { version?: string; image?: string };

/** Sites serve one digest under different names. */
export function isGoal({ to, toImage }: Goal, { version, image }: Named): boolean {
  return toImage ? (digestInName(image) ?? image) === (digestInName(toImage) ?? toImage) : version === to;
}

function offered({ status }: ClusterVersion): Named[] {
  return [...(status.availableUpdates ?? []), ...(status.conditionalUpdates ?? []).map(({ release }) => release)];
}

/** The version of an image, if the cluster has had it or is offered it. */
export function versionIn(cluster: ClusterVersion, image: string | undefined): string | undefined {
  const known = [...(cluster.status.history ?? []), ...offered(cluster)];
  return digestInName(image) && known.find((one) => isGoal({ toImage: image }, one))?.version;
}

/** The name under which this cluster gets `toImage`. Its own repository is that of its update graph, or else the last that it pulled from. */
export function imageFor(cluster: ClusterVersion, goal: Goal): string | undefined {
  const { toImage, keepRepository } = goal;
  if (!toImage || !keepRepository) return toImage;
  const listed = offered(cluster).find((one) => isGoal(goal, one))?.image;
  // A release that came from a folder has no digest.
  const pulled = cluster.status.history?.find(({ image }) => digestInName(image) && !isStandIn(image));
  return listed ?? pulled?.image.replace(/(:[^:/@]+)?@.*/, `@${digestInName(toImage)}`) ?? toImage;
}
