// What a graph's changes add up to. Pure.
import { groupBy } from "../../api/group-by.ts";
import { newestFirst } from "../../api/versions.ts";
import type { Change, GraphRisk, Offer, ReleaseFacts } from "./changes.ts";

/** A release's place in one channel. `withdrawn` is the reason. */
export type Membership = Offer & { withdrawn?: string };
/** `withdrawn` is for the channels that it is not in. */
export type PromotedRelease = ReleaseFacts & { channels: Membership[]; risks: GraphRisk[]; withdrawn?: string };

/** Of one release. They go into ClusterVersion's status, which must stay small enough to write. */
export const maxChannels = 200;

/** Newest first. `changes` must be in order. */
export function promotedReleases(changes: readonly Change[]): PromotedRelease[] {
  return groupBy(effectiveChanges(changes), ({ version }) => version)
    .flatMap((ofVersion) => releaseOf(ofVersion) ?? [])
    .toSorted(newestFirst);
}

export function effectiveChanges(changes: readonly Change[]): Exclude<Change, { type: "Cancel" }>[] {
  const cancelled = new Set(changes.flatMap((change) => (change.type === "Cancel" ? [change.change] : [])));
  return changes.filter((change) => change.type !== "Cancel").filter(({ id }) => !cancelled.has(id));
}

export function membershipIn({ channels }: PromotedRelease, channel: string): Membership | undefined {
  return channels.find((one) => one.channel === channel);
}

/** The reason, if the release is withdrawn from `channel`. A withdrawal from all channels covers those it never was in. */
export function withdrawalIn(release: PromotedRelease, channel: string): string | undefined {
  return (membershipIn(release, channel) ?? release).withdrawn;
}

export function channelNames(releases: readonly PromotedRelease[]): string[] {
  return [...new Set(releases.flatMap(({ channels }) => channels.map(({ channel }) => channel)))].toSorted();
}

/** When the last cluster is offered the release. Without a phase-in no clock counts. */
export function phaseInEnd({ since, phaseInSeconds }: Offer): number {
  return phaseInSeconds > 0 ? Date.parse(since) + phaseInSeconds * 1000 : -Infinity;
}

function releaseOf(changes: readonly Change[]): PromotedRelease | undefined {
  const all = changes.filter((change) => change.type === "Promote");
  const [first] = all;
  if (!first) return undefined;
  const { version, digest, previous, allowsHops, url, architecture } = first;
  const promotions = all.filter((one) => one.digest === digest);
  const offers = new Map(promotions.flatMap((one) => one.offers).map((offer) => [offer.channel, offer]));
  const withdrawals = changes.filter((change) => change.type === "Withdraw");
  /** Without a channel, only the withdrawals from all of them count. */
  const withdrawnFrom = (name?: string): { withdrawn: string } | undefined => {
    const here = promotions.filter((one) => !name || one.offers.some(({ channel }) => channel === name));
    const lifted = new Set(here.flatMap(({ lifts = [] }) => lifts));
    const standing = withdrawals.findLast(
      ({ id, channels }) => (channels?.includes(name ?? "") ?? true) && !lifted.has(id),
    );
    return standing && { withdrawn: standing.reason };
  };
  const channels = [...offers.values()]
    .slice(0, maxChannels)
    .map((offer) => ({ ...offer, ...withdrawnFrom(offer.channel) }));
  return {
    version,
    digest,
    previous,
    allowsHops,
    url,
    architecture,
    channels,
    risks: risksIn(changes),
    ...withdrawnFrom(),
  };
}

/** The risks of each version, promoted or not. Newest first. */
export function risksByVersion(changes: readonly Change[]): { version: string; risks: GraphRisk[] }[] {
  return groupBy(effectiveChanges(changes), ({ version }) => version)
    .map((ofVersion) => ({ version: ofVersion[0].version, risks: risksIn(ofVersion) }))
    .filter(({ risks }) => risks.length > 0)
    .toSorted(newestFirst);
}

function risksIn(changes: readonly Change[]): GraphRisk[] {
  const risks = new Map<string, GraphRisk>();
  for (const change of changes) {
    if (change.type === "AddRisk") risks.set(change.risk.name, change.risk);
    if (change.type === "RemoveRisk") risks.delete(change.name);
  }
  return [...risks.values()];
}
