// One channel of a repository's graph in Cincinnati's format. Pure.
import type { Risk } from "../../api/cluster-version.ts";
import { timestamp } from "../../api/conditions.ts";
import { groupBy } from "../../api/group-by.ts";
import { membershipIn, phaseInEnd, type PromotedRelease } from "../../release/channels/releases.ts";
import { channelsKey, multiMetadata } from "../../release/format/details.ts";
import { releaseRefIn, risksFrom, whyNoEdge } from "./edges.ts";

export type CincinnatiGraph = {
  version: 1;
  nodes: { version: string; payload: string; metadata: Record<string, string> }[];
  edges: [number, number][];
  conditionalEdges: { edges: { from: string; to: string }[]; risks: Risk[] }[];
};

/**
 * A file is the same for every cluster, so no edge leads to a release until its phase-in has ended. A release that
 * was withdrawn, or is in another channel, is a node that edges only leave. `notes` say what the file cannot.
 */
export function toCincinnati(
  releases: readonly PromotedRelease[],
  { repository, channel, now }: { repository: string; channel: string; now: number },
): { graph: CincinnatiGraph; notes: string[] } {
  const notes: string[] = [];
  const targets = releases.filter((release) => {
    const membership = membershipIn(release, channel);
    if (!membership || membership.withdrawn) return false;
    const end = phaseInEnd(membership);
    if (end > now)
      notes.push(
        `${release.version} is not offered: write the file again after ${timestamp(end)}, when its phase-in ends`,
      );
    return end <= now;
  });
  const targetsOf = ({ version }: PromotedRelease): PromotedRelease[] =>
    targets.filter((to) => !whyNoEdge(version, to));
  const held = releases.filter((one) => membershipIn(one, channel) ?? targetsOf(one).length > 0).toReversed();
  const unknown = [...new Set(targets.flatMap(({ previous }) => previous))].filter(
    (version) => !releases.some((release) => release.version === version),
  );
  if (unknown.length > 0) notes.push(`clusters at ${unknown.join(", ")} get no update, until that version is promoted`);
  for (const builds of groupBy(held, ({ version }) => version.split("+")[0]).filter(({ length }) => length > 1)) {
    const versions = builds.map(({ version }) => version).join(", ");
    notes.push(`upstream's operator ignores build metadata, and takes each of ${versions} for the first`);
  }

  const all = held.flatMap((from) => targetsOf(from).map((to) => ({ from, to, risks: risksFrom(from.version, to) })));
  const conditional = groupBy(
    all.filter(({ risks }) => risks.length > 0),
    ({ risks }) => JSON.stringify(risks),
  );
  const graph: CincinnatiGraph = {
    version: 1,
    nodes: held.map((release) => {
      const { version, image, url, channels = [], architecture } = releaseRefIn(repository, release);
      const metadata = { [channelsKey]: channels.join(","), ...(url && { url }), ...(architecture && multiMetadata) };
      return { version, payload: image, metadata };
    }),
    edges: all.filter(({ risks }) => risks.length === 0).map(({ from, to }) => [held.indexOf(from), held.indexOf(to)]),
    conditionalEdges: conditional.map((group) => ({
      edges: group.map(({ from, to }) => ({ from: from.version, to: to.version })),
      risks: group[0].risks,
    })),
  };
  return { graph, notes };
}
