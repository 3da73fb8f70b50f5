import { timestamp } from "../../api/conditions.ts";
import { graphTag } from "../../release/channels/document.ts";
import { channelNames, type Membership, membershipIn, phaseInEnd } from "../../release/channels/releases.ts";
import { type PromotedRelease, promotedReleases, risksByVersion } from "../../release/channels/releases.ts";
import { toCincinnati } from "../../updates/channels/export.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { type OutputFormat, printResult, printToStderr, table } from "../output.ts";
import { openGraph } from "./open.ts";

type GraphFlags = RegistryFlags & { channel?: string; cincinnati?: boolean; output?: OutputFormat };

export async function runGraph(source: string, flags: GraphFlags): Promise<void> {
  const { channel, cincinnati } = flags;
  if (cincinnati && !channel) throw new Error("a Cincinnati file holds one channel: name it with --channel");
  const { repository, store } = await openGraph(source.replace(/^oci:\/\//, ""), "pull", flags);
  const [all, now] = [promotedReleases(store.changes), Date.now()];
  const names = channelNames(all);
  if (store.changes.length === 0)
    throw new Error(`${repository} has no update graph: "keelson release promote" makes one`);
  if (channel && !names.includes(channel))
    throw new Error(`${repository} has no channel ${channel}. It has: ${names.join(", ") || "none"}`);
  if (store.unpublished > 0)
    printToStderr(
      `Warning: the tag ${graphTag} lacks some of this. The next change, or a repeated promote, repairs it`,
    );

  if (cincinnati && channel) {
    const { graph, notes } = toCincinnati(all, { repository, channel, now });
    for (const note of notes) printToStderr(`Warning: ${note}`);
    return printResult("json", graph, () => "");
  }
  const releases = all.filter((release) => !channel || membershipIn(release, channel));
  const unpromoted = risksByVersion(store.changes).filter(
    ({ version }) => !channel && !all.some((one) => one.version === version),
  );
  await printResult(flags.output, { repository, releases, unpromoted }, () =>
    [channelTable(releases, channel ? [channel] : names, now), ...riskTable([...unpromoted, ...releases])].join("\n\n"),
  );
}

export function describeMembership(membership: Membership, now: number): string {
  const { since, withdrawn } = membership;
  const [start, end] = [Date.parse(since), phaseInEnd(membership)];
  if (withdrawn) return `withdrawn: ${withdrawn}`;
  if (end <= now) return "offered";
  return `phasing in, ${Math.max(0, Math.floor((100 * (now - start)) / (end - start)))}%, until ${timestamp(end)}`;
}

function channelTable(releases: PromotedRelease[], channels: string[], now: number): string {
  const rows = channels.flatMap((channel) =>
    releases.flatMap((release) => {
      const { version, digest, previous } = release;
      const membership = membershipIn(release, channel);
      if (!membership) return [];
      return [
        [channel, version, digest.slice(0, 19), previous.join(",") || "any", describeMembership(membership, now)],
      ];
    }),
  );
  return table(["channel", "version", "digest", "previous", "state"], rows);
}

/** None, if there are no risks. */
function riskTable(releases: Pick<PromotedRelease, "version" | "risks">[]): string[] {
  const rows = releases.flatMap(({ version, risks }) =>
    risks.map(({ name, from, promql, message }) => [
      version,
      name,
      from?.join(",") ?? "any",
      promql ?? "always",
      message,
    ]),
  );
  return rows.length > 0 ? [table(["version", "risk", "from", "applies", "message"], rows)] : [];
}
