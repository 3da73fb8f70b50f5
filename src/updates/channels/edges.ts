// Which version may update to a promoted release, and with which risks. Pure.
import satisfies from "semver/functions/satisfies.js";
import type { ReleaseRef, Risk } from "../../api/cluster-version.ts";
import { parseVersion } from "../../api/versions.ts";
import type { ReleaseFacts } from "../../release/channels/changes.ts";
import type { PromotedRelease } from "../../release/channels/releases.ts";
import { riskUrl } from "../graph.ts";
import { giantHopOf } from "../preconditions.ts";

/** Why `release` is not offered to a cluster at `version`. Undefined if it is. */
export function whyNoEdge(version: string, release: ReleaseFacts): string | undefined {
  const [from, to] = [parseVersion(version), parseVersion(release.version)];
  const isListed = release.previous.includes(version);
  // Builds of one version have no order, unless the release gives one.
  if (!from || !to || version === release.version || to.compare(from) < (isListed ? 0 : 1))
    return `${release.version} is not newer than ${version}.`;
  const unlisted = `${release.version} does not list ${version} among its previous versions.`;
  if (release.previous.length > 0 && !isListed) return unlisted;
  const hop = giantHopOf(from, to)?.message;
  if (!hop || !release.allowsHops) return hop;
  return isListed ? undefined : `${hop} ${unlisted}`;
}

export function risksFrom(version: string, { risks }: PromotedRelease): Risk[] {
  return risks
    .filter(({ from }) => from?.some((range) => satisfies(version, range, { includePrerelease: true })) ?? true)
    .map(({ name, url, message, promql }) => ({
      name,
      url: riskUrl(url),
      message,
      matchingRules: [promql ? { type: "PromQL", promql: { promql } } : { type: "Always" }],
    }));
}

export function releaseRefIn(repository: string, release: PromotedRelease): ReleaseRef {
  const { version, digest, url, architecture } = release;
  const channels = release.channels.map(({ channel }) => channel).toSorted();
  return {
    version,
    image: `${repository}@${digest}`,
    ...(url && { url }),
    channels,
    ...(architecture && { architecture }),
  };
}
