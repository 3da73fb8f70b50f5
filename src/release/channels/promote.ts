import { timestamp } from "../../api/conditions.ts";
import type { Change, Edit, Offer, ReleaseFacts } from "./changes.ts";
import { effectiveChanges, maxChannels, membershipIn, promotedReleases, withdrawalIn } from "./releases.ts";
import type { GraphStore } from "./store.ts";

export type Promotion = {
  release: ReleaseFacts;
  channels: readonly string[];
  /** Without it, a release is offered at once, and a phase-in that has begun goes on. */
  phaseInSeconds?: number;
  /** Without it a withdrawal stands, so that a pipeline which runs late or again does not take it back. */
  reinstate?: boolean;
  now: number;
};

/** Call it after `store.read`. */
export async function promote(store: GraphStore, promotion: Promotion): Promise<void> {
  const { release, channels, reinstate } = promotion;
  const known = promotedReleases(store.changes).find(({ version }) => version === release.version);
  if (known && known.digest !== release.digest) throw versionTaken(known);
  if (new Set([...channels, ...(known?.channels ?? []).map(({ channel }) => channel)]).size > maxChannels)
    throw new Error(`a release can be in at most ${maxChannels} channels`);
  const reason = known && channels.map((channel) => withdrawalIn(known, channel)).find(Boolean);
  if (reason && !reinstate) {
    // A killed command may have kept that very withdrawal from the clusters.
    await store.publish();
    throw new Error(`${release.version} was withdrawn: ${reason}\nTo offer it again, add --reinstate`);
  }
  const edit = promotionEdit(store.changes, promotion);
  if (!edit) return store.publish();
  const { id } = await store.add(edit);
  await store.read();
  // Of two at once, at least the later sees the other, which may already have reported success. A version that was
  // known yields only to the digest that counts, so that a loser which was killed before it cancelled blocks nothing.
  const others = known
    ? promotedReleases(store.changes)
    : effectiveChanges(store.changes).filter((change) => change.type === "Promote");
  const rival = others.find(({ version, digest }) => version === release.version && digest !== release.digest);
  if (rival) await store.add({ type: "Cancel", change: id });
  await store.publish();
  if (rival) throw versionTaken(rival);
}

function versionTaken({ version, digest }: ReleaseFacts): Error {
  return new Error(`${version} has been promoted with another digest, ${digest}: give this release a new version`);
}

/** Undefined if nothing would change. */
function promotionEdit(changes: readonly Change[], promotion: Promotion): Edit | undefined {
  const { release, channels, phaseInSeconds, now } = promotion;
  const known = promotedReleases(changes).find(({ version }) => version === release.version);
  const offers = [...new Set(channels)].flatMap((channel): Offer[] => {
    const before = known && membershipIn(known, channel);
    if (!before || before.withdrawn) return [{ channel, since: timestamp(now), phaseInSeconds: phaseInSeconds ?? 0 }];
    // A new length keeps the start.
    return phaseInSeconds === undefined || phaseInSeconds === before.phaseInSeconds
      ? []
      : [{ ...before, phaseInSeconds }];
  });
  const lifts = changes.flatMap((one) => (one.type === "Withdraw" && one.version === release.version ? [one.id] : []));
  return offers.length > 0 ? { type: "Promote", ...release, offers, ...(lifts.length > 0 && { lifts }) } : undefined;
}
