// The commands that change a repository's update graph.
import validRange from "semver/ranges/valid.js";
import { newestFirst } from "../../api/versions.ts";
import { channelPattern, type Edit, type ReleaseFacts } from "../../release/channels/changes.ts";
import { promote } from "../../release/channels/promote.ts";
import { membershipIn, type PromotedRelease, promotedReleases } from "../../release/channels/releases.ts";
import { parseRelease } from "../../release/format/parse.ts";
import { withSourceInErrors } from "../../release/open.ts";
import { requireManifest } from "../../release/registry/oci.ts";
import { readReleaseFiles } from "../../release/registry/pull.ts";
import { parseImageReference } from "../../release/registry/reference.ts";
import { whyNoEdge } from "../../updates/channels/edges.ts";
import { noUrl, riskUrl } from "../../updates/graph.ts";
import type { RegistryFlags } from "../options/registry.ts";
import { printToStderr, say } from "../output.ts";
import { describeMembership } from "./graph.ts";
import { type OpenedGraph, openGraph } from "./open.ts";

type RiskFlags = RegistryFlags & { name: string; message: string; url?: string; promql?: string; from?: string[] };

export async function runPromote(
  image: string,
  flags: RegistryFlags & { channel: string[]; phaseIn?: number },
): Promise<void> {
  const channels = checkedChannels(flags.channel);
  const { remote, store, name } = await open(image, flags);
  const release = await withSourceInErrors(image, async (): Promise<ReleaseFacts> => {
    const manifest = await requireManifest(remote, name);
    const files = await readReleaseFiles({ source: remote, manifest }, flags.arch);
    const { version, previous, url, architecture } = parseRelease(files, { image });
    return { version, digest: manifest.digest, previous, url, ...(architecture === "Multi" && { architecture }) };
  });
  const before = promotedReleases(store.changes).find(({ version }) => version === release.version);
  await promote(store, { release, channels, phaseInSeconds: flags.phaseIn, now: Date.now() });

  const releases = promotedReleases(store.changes);
  for (const channel of channels) {
    const members = releases.filter((one) => membershipIn(one, channel));
    const own = members.find(({ version }) => version === release.version);
    const membership = own && membershipIn(own, channel);
    if (!membership || membership.withdrawn)
      throw new Error(`${release.version} was withdrawn from ${channel} meanwhile: ${membership?.withdrawn}`);
    say(`${release.version} in ${channel}: ${describeMembership(membership, Date.now())}`);
    const reason = before && membershipIn(before, channel)?.withdrawn;
    if (reason) printToStderr(`Warning: it had been withdrawn from ${channel}: ${reason}`);
    const last = members.find((one) => newestFirst(release, one) < 0);
    const why = last && whyNoEdge(last.version, release);
    if (why) printToStderr(`Warning: clusters at ${last.version} in ${channel} are not offered it: ${why}`);
  }
}

export async function runWithdraw(
  image: string,
  flags: RegistryFlags & { reason: string; channel?: string[] },
): Promise<void> {
  const [channels, reason] = [flags.channel && checkedChannels(flags.channel), checkedText("--reason", flags.reason)];
  await change(image, flags, (release) => {
    const { version } = release;
    const all = release.channels.map(({ channel }) => channel);
    const unknown = channels?.find((channel) => !all.includes(channel));
    if (unknown) throw new Error(`${version} is not in ${unknown}, but in ${all.join(", ")}`);
    const edit: Edit = { type: "Withdraw", version, channels, reason };
    return { edit, result: `${version} is withdrawn from ${(channels ?? all).join(", ")}` };
  });
}

export async function runAddRisk(image: string, flags: RiskFlags): Promise<void> {
  const { name, url, from } = flags;
  if (!/^[a-z]\w{0,255}$/i.test(name)) throw new Error("--name takes a word such as SlowMigration");
  if (url !== undefined && riskUrl(url) === noUrl) throw new Error("--url takes an http or https URL");
  if (from && (from.length === 0 || !from.every((range) => validRange(range))))
    throw new Error('--from takes versions or ranges, such as 1.2.3, 1.2.x or "<1.2.3"');
  const promql = flags.promql === undefined ? undefined : checkedText("--promql", flags.promql);
  const risk = { name, message: checkedText("--message", flags.message), url, promql, from };
  await change(image, flags, ({ version }) => ({
    edit: { type: "AddRisk", version, risk },
    result: `${version} has the risk ${name}`,
  }));
}

export async function runRemoveRisk(image: string, flags: RegistryFlags & { name: string }): Promise<void> {
  const { name } = flags;
  await change(image, flags, ({ version, risks }, { store }) => {
    // A repeated removal succeeds, since the first may have been cut short.
    const hadIt = store.changes.some(
      (one) => one.type === "AddRisk" && one.version === version && one.risk.name === name,
    );
    if (!hadIt)
      throw new Error(`${version} has no risk ${name}. It has: ${risks.map((one) => one.name).join(", ") || "none"}`);
    return { edit: { type: "RemoveRisk", version, name }, result: `${version} no longer has the risk ${name}` };
  });
}

/** Makes one change to a release that has been promoted. Its image need not exist any more. */
async function change(
  image: string,
  flags: RegistryFlags,
  decide: (release: PromotedRelease, graph: OpenedGraph) => { edit: Edit; result: string },
): Promise<void> {
  const graph = await open(image, flags);
  const { remote, store, name } = graph;
  const releases = promotedReleases(store.changes);
  const named = releases.find(({ version, digest }) => name === version || name === digest);
  const digest = named?.digest ?? (await remote.resolve(name));
  const release = releases.find((one) => one.digest === digest);
  if (!release) throw new Error(`${image} has not been promoted: "keelson release graph" lists what has`);
  const { edit, result } = decide(release, graph);
  await store.add(edit);
  await store.publish();
  say(result);
}

async function open(image: string, flags: RegistryFlags): Promise<OpenedGraph & { name: string }> {
  const { tag, digest } = parseImageReference(image);
  const name = digest ?? tag;
  if (!name) throw new Error(`${image} needs a tag or a digest, as in registry.example/shop:1.2.3`);
  return { ...(await openGraph(image, "pull,push", flags)), name };
}

function checkedChannels(names: string[]): string[] {
  if (names.length > 0 && names.every((name) => channelPattern.test(name))) return [...new Set(names)];
  throw new Error("--channel takes names of letters, digits, dots, dashes and underscores");
}

function checkedText(flag: string, text: string): string {
  if (!text.trim()) throw new Error(`${flag} must not be empty`);
  return text.trim();
}
