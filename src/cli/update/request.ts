import type { ClusterVersion, ConditionalUpdate } from "../../api/cluster-version.ts";
import { conditionIs, findCondition } from "../../api/conditions.ts";
import { parseVersion } from "../../api/versions.ts";
import type { ClusterChoice } from "../../kube/credentials.ts";
import { parseImageReference } from "../../release/registry/reference.ts";
import { isCheckName } from "../../updates/preconditions.ts";
import { resolveTarget } from "../../updates/target.ts";
import type { OutputFormat } from "../output.ts";

export type UpdateOptions = ClusterChoice & {
  to?: string;
  toImage?: string;
  clear?: boolean;
  channel?: string;
  acceptRisk?: string[];
  allowNotRecommended?: boolean;
  waive?: string[];
  force?: boolean;
  wait?: boolean;
  /** In milliseconds. */
  timeout?: number;
  output?: OutputFormat;
};

/** An empty `version` leaves it to the image. */
export type Target = { version: string; image: string };

/** Refuses what is wrong whatever the cluster holds. */
export function checkOptions(options: UpdateOptions): void {
  const { to, toImage, force, waive = [], allowNotRecommended, acceptRisk } = options;
  if (to !== undefined && !parseVersion(to)) throw new Error(`--to takes a version such as 1.2.3, not "${to}"`);
  if (toImage !== undefined && !parseImageReference(toImage).digest && !force)
    throw new Error("--to-image needs a digest (NAME@sha256:…): a tag can move, and has no signature to check");
  if (!to && !toImage && (force || allowNotRecommended || waive.length > 0))
    throw new Error("--force, --waive and --allow-not-recommended need --to or --to-image");
  if (acceptRisk?.includes("")) throw new Error("--accept-risk takes the name of a risk");
  const unknown = waive.find((name) => !isCheckName(name));
  if (unknown !== undefined)
    throw new Error(
      `"${unknown}" is no check: --waive takes a precondition or an Upgradeable source, as a refusal names it`,
    );
}

/** The digest in an image's name, if it has one. The name may come from anywhere. */
export function digestInName(image: string | undefined): string | undefined {
  return /@([^@]+)$/.exec(image ?? "")?.[1];
}

/** Risks accepted before, and now. */
export function acceptedRisks({ spec }: ClusterVersion, { acceptRisk = [] }: UpdateOptions): string[] {
  return [...new Set([...(spec.desiredUpdate?.acceptRisks?.map(({ name }) => name) ?? []), ...acceptRisk])];
}

/** The release that the options ask for, if they ask for one. */
export function chooseTarget(clusterVersion: ClusterVersion, options: UpdateOptions): Target | undefined {
  const { status } = clusterVersion;
  const { to, toImage } = options;
  if (!to && !toImage) return undefined;
  const conditional = status.conditionalUpdates ?? [];
  const releases = [...(status.availableUpdates ?? []), ...conditional.map(({ release }) => release)];
  let target: Target;
  if (toImage) {
    // A mirror serves the same digest under another name.
    const listed = releases.find(({ image }) => (digestInName(image) ?? image) === (digestInName(toImage) ?? toImage));
    if (to && listed && listed.version !== to) throw new Error(`that image is version ${listed.version}, not ${to}`);
    target = { version: to ?? listed?.version ?? "", image: toImage };
  } else {
    const found = resolveTarget({ version: to }, { ...status, availableUpdates: releases });
    if (found.kind !== "target")
      throw new Error(
        `cannot tell which image is ${to}: choose a version that "keelson update" lists, or use --to-image`,
      );
    target = { version: to ?? "", image: found.image };
  }
  const update = conditional.find(({ release }) => release.version === target.version);
  if (update && !options.allowNotRecommended) requireAccepted(update, acceptedRisks(clusterVersion, options));
  return target;
}

function requireAccepted({ release, risks, conditions }: ConditionalUpdate, accepted: string[]): void {
  if (conditionIs(conditions, "Recommended", "True")) return;
  const verdict = findCondition(conditions, "Recommended");
  const unknown =
    verdict?.status !== "False" || risks.some((risk) => conditionIs(risk.conditions, "Applies", "Unknown"));
  // Where the cluster does not say which risks apply, each may.
  const open = risks.filter(
    (risk) => !conditionIs(risk.conditions, "Applies", "False") && !accepted.includes(risk.name),
  );
  if (!unknown && open.length === 0) return;
  const way = unknown ? "--allow-not-recommended" : open.map(({ name }) => `--accept-risk ${name}`).join(" ");
  const why = verdict?.message ?? "its risks have not been evaluated";
  throw new Error(`${release.version} is not recommended: ${why}\nTo request it anyway, add ${way}`);
}
