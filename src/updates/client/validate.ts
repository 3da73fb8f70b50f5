// Checks a request for an update before anything is written.
import type { ClusterVersion, ConditionalUpdate } from "../../api/cluster-version.ts";
import { conditionIs, findCondition } from "../../api/conditions.ts";
import { parseVersion } from "../../api/versions.ts";
import { parseImageReference } from "../../release/registry/reference.ts";
import { isCheckName } from "../preconditions.ts";
import { resolveTarget } from "../target.ts";

/** A change to ClusterVersion's spec. The fields are named as the flags of `keelson update`. */
export type UpdateRequest = {
  to?: string;
  toImage?: string;
  clear?: boolean;
  /** An empty one unsets the channel. */
  channel?: string;
  acceptRisk?: string[];
  allowNotRecommended?: boolean;
  waive?: string[];
  force?: boolean;
  /** In milliseconds. 0 means never, whatever the cluster's setting. */
  rollbackAfter?: number;
};

/** An empty `version` leaves it to the image. */
export type Target = { version: string; image: string };

/** Why a request is not written. */
export type Rejection =
  | { rejected: "ImageNeedsTag" | "TargetRequired" | "EmptyRiskName" | "WaiverNeedsDigest" | "RisksNotStored" }
  | { rejected: "RollbackNeedsDigest" | "OperatorTakesNoFiles" }
  | { rejected: "InvalidVersion" | "UnknownVersion"; version: string }
  | { rejected: "UnknownCheck"; check: string }
  | { rejected: "VersionMismatch"; version: string; listed: string }
  /** Accepting `risks` is enough, unless it is empty: then some risk could not be evaluated. */
  | { rejected: "NotRecommended"; version: string; message?: string; risks: string[] };

/** Finds what is wrong with a request for any cluster. Throws if `toImage` is no image reference. */
export function validateRequest(request: UpdateRequest): Rejection | undefined {
  const { to, toImage, force, waive = [], allowNotRecommended, acceptRisk } = request;
  if (to !== undefined && !parseVersion(to)) return { rejected: "InvalidVersion", version: to };
  const image = toImage === undefined ? undefined : parseImageReference(toImage);
  // Nobody should get `latest` by leaving something out.
  if (image && !image.digest && !image.tag && !force) return { rejected: "ImageNeedsTag" };
  if (!to && !toImage && (force || allowNotRecommended || waive.length > 0)) return { rejected: "TargetRequired" };
  if (!to && !toImage && request.rollbackAfter !== undefined) return { rejected: "RollbackNeedsDigest" };
  if (acceptRisk?.includes("")) return { rejected: "EmptyRiskName" };
  const check = waive.find((name) => !isCheckName(name));
  return check === undefined ? undefined : { rejected: "UnknownCheck", check };
}

/** The digest in an image's name, if it has one. The name need not be valid. */
export function digestInName(image: string | undefined): string | undefined {
  return /@([^@]+)$/.exec(image ?? "")?.[1];
}

/** The risks that the cluster has accepted already, and those that the request adds. */
export function acceptedRisks({ spec }: ClusterVersion, { acceptRisk = [] }: UpdateRequest): string[] {
  return [...new Set([...(spec.desiredUpdate?.acceptRisks?.map(({ name }) => name) ?? []), ...acceptRisk])];
}

/** The release that a request names in this cluster, or `undefined` if it names none. */
export function chooseTarget(clusterVersion: ClusterVersion, request: UpdateRequest): Target | Rejection | undefined {
  const { status } = clusterVersion;
  const { to, toImage } = request;
  const conditional = status.conditionalUpdates ?? [];
  const releases = [...(status.availableUpdates ?? []), ...conditional.map(({ release }) => release)];
  let target: Target;
  if (toImage) {
    // A mirror serves the same digest under another name.
    const listed = releases.find(({ image }) => (digestInName(image) ?? image) === (digestInName(toImage) ?? toImage));
    if (to && listed && listed.version !== to)
      return { rejected: "VersionMismatch", version: to, listed: listed.version };
    target = { version: to ?? listed?.version ?? "", image: toImage };
  } else if (to) {
    const found = resolveTarget({ version: to }, { ...status, availableUpdates: releases });
    if (found.kind !== "target") return { rejected: "UnknownVersion", version: to };
    target = { version: to, image: found.image };
  } else return undefined;
  const update = conditional.find(({ release }) => release.version === target.version);
  if (!update || request.allowNotRecommended) return target;
  return checkRisks(update, acceptedRisks(clusterVersion, request)) ?? target;
}

function checkRisks({ release, risks, conditions }: ConditionalUpdate, accepted: string[]): Rejection | undefined {
  const { status, message } = findCondition(conditions, "Recommended") ?? {};
  if (status === "True") return undefined;
  const rejection = { rejected: "NotRecommended", version: release.version, message } as const;
  if (status !== "False" || risks.some((risk) => conditionIs(risk.conditions, "Applies", "Unknown")))
    return { ...rejection, risks: [] };
  // A risk with no Applies condition may apply.
  const unaccepted = risks
    .filter((risk) => !conditionIs(risk.conditions, "Applies", "False") && !accepted.includes(risk.name))
    .map(({ name }) => name);
  return unaccepted.length > 0 ? { ...rejection, risks: unaccepted } : undefined;
}
