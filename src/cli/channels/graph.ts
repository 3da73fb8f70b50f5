import { timestamp } from "../../api/conditions.ts";
import { graphTag } from "../../release/channels/document.ts";
import { channelNames, type Membership, membershipIn, phaseInEnd } from "../../release/channels/releases.ts";
import { type PromotedRelease, promotedReleases } from "../../release/channels/releases.ts";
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
  if (all.length === 0) throw new Error(`${repository} has no update graph: "keelson release promote" makes one`);
  if (channel && !names.includes(channel))
    throw new Error(`${repository} has no channel ${channel}. It has: ${names.join(", ")}`);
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
  await printResult(flags.output, { repository, releases }, () => listing(releases, channel ? [channel] : names, now));
}

export function describeMembership(membership: Membership, now: number): string {
  const { since, withdrawn } = membership;
  const [start, end] = [Date.parse(since), phaseInEnd(membership)];
  if (withdrawn) return `withdrawn: ${withdrawn}`;
  if (end <= now) return "offered";
  return `phasing in, ${Math.max(0, Math.floor((100 * (now - start)) / (end - start)))}%, until ${timestamp(end)}`;
}

function listing(releases: PromotedRelease[], channels: string[], now: number): string {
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
  const risks = releases.flatMap(({ version, risks }) =>
    risks.map(({ name, from, promql, message }) => [
      version,
      name,
      from?.join(",") ?? "any",
      promql ?? "always",
      message,
    ]),
  );
  const tables = [table(["channel", "version", "digest", "previous", "state"], rows)];
  if (risks.length > 0) tables.push(table(["version", "risk", "from", "applies", "message"], risks));
  return tables.join("\n\n");
}
