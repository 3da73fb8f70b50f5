// What a repository's graph offers to one cluster. Pure.
import { createHash } from "node:crypto";
import { maxWithdrawn } from "../../api/release-state.ts";
import { truncate } from "../../api/text.ts";
import { mayFollow, newestFirst } from "../../api/versions.ts";
import type { Offer } from "../../release/channels/changes.ts";
import { channelNames, membershipIn, type PromotedRelease, withdrawalIn } from "../../release/channels/releases.ts";
import { type GraphFailure, type RepositoryQuery, retrievalFailure } from "../cincinnati.ts";
import type { GraphUpdate, GraphUpdates } from "../graph.ts";
import { releaseRefIn, risksFrom, whyNoEdge } from "./edges.ts";

/** A cluster's turn in a phase-in. Every version of Keelson must give the same, so the hash must not change. */
export function offerTime(clusterID: string, digest: string, { since, phaseInSeconds }: Offer): number {
  const share = createHash("sha256").update(`${clusterID.toLowerCase()} ${digest}`).digest().readUInt32BE() / 2 ** 32;
  return Date.parse(since) + Math.floor(share * phaseInSeconds) * 1000;
}

export function offersTo(query: RepositoryQuery, releases: readonly PromotedRelease[]): GraphUpdates | GraphFailure {
  const { repository, channel, version, clusterID } = query;
  const members = releases.flatMap((release) => {
    const membership = membershipIn(release, channel);
    return membership ? [{ release, ...membership }] : [];
  });
  const withdrawn = releases
    .flatMap((release) => {
      const reason = mayFollow(release.version, version) && withdrawalIn(release, channel);
      return reason ? [{ version: release.version, digest: release.digest, reason: truncate(reason, 300) }] : [];
    })
    .slice(0, maxWithdrawn);
  const failure = (reason: string, why: string): GraphFailure => ({ ...retrievalFailure(reason, why), withdrawn });
  if (members.length === 0) {
    const known = channelNames(releases).join(", ") || "none";
    return failure("UnknownChannel", `${repository} has no channel ${channel}. It has: ${known}`);
  }
  const offered = members.filter((member) => member.withdrawn === undefined);
  const updates = offered
    // A cluster that is changing architecture may only update to the same version.
    .filter(({ release }) =>
      query.toMulti ? release.version === version && release.architecture : !whyNoEdge(version, release),
    )
    .map(({ release, ...offer }): GraphUpdate => {
      const phaseIn = offer.phaseInSeconds > 0 && { offeredAt: offerTime(clusterID, release.digest, offer) };
      return { release: releaseRefIn(repository, release), risks: risksFrom(version, release), ...phaseIn };
    });

  const own = members.find(({ release }) => release.version === version);
  const isNewer = ({ release }: { release: PromotedRelease }): boolean => newestFirst(release, { version }) < 0;
  const nearest = updates.length === 0 && !query.toMulti ? offered.findLast(isNewer) : undefined;
  const deadEnd = nearest && `No update in it leads from ${version}: ${whyNoEdge(version, nearest.release)}`;
  if (deadEnd && !own)
    return failure("VersionNotFound", `channel ${channel} does not hold version ${version}. ${deadEnd}`);
  const notes = [
    !own && `Channel ${channel} does not hold the current version, ${version}.`,
    own?.withdrawn && `The current version, ${version}, was withdrawn from channel ${channel}: ${own.withdrawn}`,
    deadEnd && `Channel ${channel} has newer releases. ${deadEnd}`,
  ].flatMap((note) => note || []);

  const current = releases.find((release) => release.version === version);
  return {
    current: current ? releaseRefIn(repository, current) : { version, image: "" },
    updates,
    dropped: [],
    notes,
    withdrawn,
  };
}
