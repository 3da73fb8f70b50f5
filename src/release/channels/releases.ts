// What a graph's changes add up to. Pure.
import { groupBy } from "../../api/group-by.ts";
import { newestFirst } from "../../api/versions.ts";
import type { Change, GraphRisk, Offer, ReleaseFacts } from "./changes.ts";

/** A release's place in one channel. `withdrawn` is the reason. */
export type Membership = Offer & { withdrawn?: string };
export type PromotedRelease = ReleaseFacts & { channels: Membership[]; risks: GraphRisk[] };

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
  const { version, digest, previous, url, architecture } = first;
  const promotions = all.filter((one) => one.digest === digest);
  const offers = new Map(promotions.flatMap((one) => one.offers).map((offer) => [offer.channel, offer]));
  const withdrawals = changes.filter((change) => change.type === "Withdraw");
  const channels = [...offers.values()].map((offer): Membership => {
    const here = promotions.filter((one) => one.offers.some(({ channel }) => channel === offer.channel));
    const lifted = here.flatMap(({ lifts = [] }) => lifts);
    const standing = withdrawals.findLast(
      (one) => (one.channels?.includes(offer.channel) ?? true) && !lifted.includes(one.id),
    );
    return standing ? { ...offer, withdrawn: standing.reason } : offer;
  });
  const risks = new Map<string, GraphRisk>();
  for (const change of changes) {
    if (change.type === "AddRisk") risks.set(change.risk.name, change.risk);
    if (change.type === "RemoveRisk") risks.delete(change.name);
  }
  return { version, digest, previous, url, architecture, channels, risks: [...risks.values()] };
}
