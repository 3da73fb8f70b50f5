// The commands that change a repository's update graph.
import validRange from "semver/ranges/valid.js";
import { newestFirst } from "../../api/versions.ts";
import { channelPattern, type Edit, type ReleaseFacts } from "../../release/channels/changes.ts";
import { promote } from "../../release/channels/promote.ts";
import {
  membershipIn,
  type PromotedRelease,
  promotedReleases,
  risksByVersion,
} from "../../release/channels/releases.ts";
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

/** A release in a repository, by the tag or digest `name`. */
type Target = OpenedGraph & { name: string; readFacts: () => Promise<ReleaseFacts> };
type RiskFlags = RegistryFlags & { name: string; message: string; url?: string; promql?: string; from?: string[] };

export async function runPromote(
  image: string,
  flags: RegistryFlags & { channel: string[]; phaseIn?: number; reinstate?: boolean },
): Promise<void> {
  const channels = checkedChannels(flags.channel);
  const target = await open(image, flags);
  const [{ store }, release] = [target, await target.readFacts()];
  await promote(store, {
    release,
    channels,
    phaseInSeconds: flags.phaseIn,
    reinstate: flags.reinstate,
    now: Date.now(),
  });

  const releases = promotedReleases(store.changes);
  for (const channel of channels) {
    const members = releases.filter((one) => membershipIn(one, channel));
    const own = members.find(({ version }) => version === release.version);
    const membership = own && membershipIn(own, channel);
    if (!membership || membership.withdrawn)
      throw new Error(`${release.version} was withdrawn from ${channel} meanwhile: ${membership?.withdrawn}`);
    const risks = own.risks.map(({ name }) => `, with the risk ${name}`).join("");
    say(`${release.version} in ${channel}: ${describeMembership(membership, Date.now())}${risks}`);
    const last = members.find((one) => newestFirst(release, one) < 0);
    // Builds of one version have no order, so the edge may go either way.
    const why = last && whyNoEdge(release.version, last) && whyNoEdge(last.version, release);
    if (why) printToStderr(`Warning: clusters at ${last.version} in ${channel} are not offered it: ${why}`);
  }
}

export async function runWithdraw(
  image: string,
  flags: RegistryFlags & { reason: string; channel?: string[] },
): Promise<void> {
  const [channels, reason] = [flags.channel && checkedChannels(flags.channel), checkedText("--reason", flags.reason)];
  const target = await open(image, flags);
  const release = await findPromoted(target);
  if (!release) throw new Error(`${image} has not been promoted: "keelson release graph" lists what has`);
  const { version } = release;
  const all = release.channels.map(({ channel }) => channel);
  const unknown = channels?.find((channel) => !all.includes(channel));
  if (unknown) throw new Error(`${version} is not in ${unknown}, but in ${all.join(", ")}`);
  await change(target, { type: "Withdraw", version, channels, reason });
  say(`${version} is withdrawn from ${(channels ?? all).join(", ")}`);
}

export async function runAddRisk(image: string, flags: RiskFlags): Promise<void> {
  const { name, url, from } = flags;
  if (!/^[a-z]\w{0,255}$/i.test(name)) throw new Error("--name takes a word such as SlowMigration");
  if (url !== undefined && riskUrl(url) === noUrl) throw new Error("--url takes an http or https URL");
  if (from && (from.length === 0 || !from.every((range) => validRange(range))))
    throw new Error('--from takes versions or ranges, such as 1.2.3, 1.2.x or "<1.2.3"');
  const promql = flags.promql === undefined ? undefined : checkedText("--promql", flags.promql);
  const risk = { name, message: checkedText("--message", flags.message), url, promql, from };
  const target = await open(image, flags);
  const { version } = (await findPromoted(target)) ?? (await target.readFacts());
  await change(target, { type: "AddRisk", version, risk });
  say(`${version} has the risk ${name}`);
}

export async function runRemoveRisk(image: string, flags: RegistryFlags & { name: string }): Promise<void> {
  const { name } = flags;
  const target = await open(image, flags);
  const { version } = (await findPromoted(target)) ?? (await target.readFacts());
  const { changes } = target.store;
  // A repeated removal succeeds, since the first may have been cut short.
  if (!changes.some((one) => one.type === "AddRisk" && one.version === version && one.risk.name === name)) {
    const names = risksByVersion(changes)
      .find((one) => one.version === version)
      ?.risks.map((one) => one.name);
    throw new Error(`${version} has no risk ${name}. It has: ${names?.join(", ") ?? "none"}`);
  }
  await change(target, { type: "RemoveRisk", version, name });
  say(`${version} no longer has the risk ${name}`);
}

async function change({ store }: Target, edit: Edit): Promise<void> {
  await store.add(edit);
  await store.publish();
}

/** Its image need not exist any more. */
async function findPromoted({ remote, store, name }: Target): Promise<PromotedRelease | undefined> {
  const releases = promotedReleases(store.changes);
  const named = releases.find(({ version, digest }) => name === asTag(version) || name === digest);
  const digest = named?.digest ?? (await remote.resolve(name));
  return releases.find((one) => one.digest === digest);
}

/** As `release push` tags a version with build metadata. */
const asTag = (text: string): string => text.replaceAll("+", "_");

async function open(given: string, flags: RegistryFlags): Promise<Target> {
  const image = asTag(given);
  const { tag, digest } = parseImageReference(image);
  const name = digest ?? tag;
  if (!name) throw new Error(`${image} needs a tag or a digest, as in registry.example/shop:1.2.3`);
  const graph = await openGraph(image, "pull,push", flags);
  const readFacts = async (): Promise<ReleaseFacts> => {
    const manifest = await requireManifest(graph.remote, name);
    const files = await readReleaseFiles({ source: graph.remote, manifest }, flags.arch);
    const { version, previous, policy, url, architecture } = parseRelease(files, { image });
    const facts = { version, digest: manifest.digest, previous, allowsHops: policy.allowsHops, url };
    return architecture === "Multi" ? { ...facts, architecture } : facts;
  };
  return { ...graph, name, readFacts: () => withSourceInErrors(image, readFacts) };
}

function checkedChannels(names: string[]): string[] {
  if (names.length > 0 && names.every((name) => channelPattern.test(name))) return [...new Set(names)];
  throw new Error("--channel takes names of letters, digits, dots, dashes and underscores");
}

function checkedText(flag: string, text: string): string {
  if (!text.trim()) throw new Error(`${flag} must not be empty`);
  return text.trim();
}
