import { readFile } from "node:fs/promises";
import { messageOf } from "../../api/text.ts";
import { ApiError } from "../../kube/errors.ts";
import { wasVerified } from "../../updates/requested-release.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { predatesCopies, unusedCopiesText } from "../../updates/copies.ts";
import { earlierReleases } from "../../updates/earlier-releases.ts";
import { readPacked, readStored } from "../../release/store/read.ts";
import { ReleaseSecrets, seedDigest } from "../../release/store/secrets.ts";
import { uploadImage } from "../../release/store/uploads.ts";
import { configRef, parseConfig } from "../../release/sources/config.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { readMetadata } from "../../release/format/metadata.ts";
import type { Manifest, Release } from "../../release/format/release.ts";
import { readImagesFrom } from "../../release/format/relocate.ts";
import type { RegistryOptions } from "../../release/registry/options.ts";
import { isAmong, isCompleted, isSameRelease, type ReleaseName } from "../../updates/history.ts";
import { rollbackTarget } from "../../updates/rollback.ts";
import { wayBack } from "../../updates/rollback-check.ts";
import type { Context } from "../context.ts";
import { registryOptions } from "../options/registry.ts";
import { unpublishedImage } from "../release/source.ts";
import { copiesFor } from "./copies.ts";
import { directLoader } from "./loader.ts";

/** `published` says that `release.image` is the name that the cluster would know it by. */
export type Target = {
  release: Release;
  published: boolean;
  /** Why it is not known which images the cluster would run. */
  gap?: string;
  warning?: string;
  file?: ReleaseFile & FileFindings;
};
export type FileFindings = { blockers: string[]; warnings: string[]; unchecked: string[] };
export type Signature = { state: "Verified" | "Refused" | "Unknown" | "Unchecked"; message: string };

export async function openTarget(context: Context, source: string, registry?: RegistryOptions): Promise<Target> {
  const { cluster, flags, loader = directLoader } = context;
  const { files, image } = await loader.open(source, flags, registry);
  const published = image !== unpublishedImage;
  // Files with a version that the cluster has had get that image's name. Otherwise every template that uses it would differ.
  const { version } = readMetadata(files, []);
  const known = published ? undefined : historyOf(cluster).find((entry) => entry.version === version);
  const options = { image: known?.image ?? image, profile: flags.profile, exclude: flags.exclude };
  const { copies, gap } = registry ? {} : await copiesFor(context, options.image);
  const unused = predatesCopies(cluster.status.stored, image) && copies === false && readImagesFrom(files);
  const warning = unused ? unusedCopiesText(image, unused.repository) : undefined;
  return { release: await loader.parse(files, { ...options, copies }), published, gap, warning };
}

/** Reads a release of the history from its Secrets. */
export async function readFromStore(
  { client, cluster, namespace, flags }: Context,
  name: ReleaseName,
): Promise<Release> {
  const stored = cluster.status.stored?.find((one) => isSameRelease(one, name));
  if (!stored) throw new Error("Keelson has yet to store it in the cluster, which it does soon after accepting it");
  const packed = await new ReleaseSecrets(client, namespace).load(stored.digest);
  return readPacked(packed, { image: stored.image, profile: flags.profile, exclude: flags.exclude });
}

/** Undefined if no release has been accepted. */
export async function readRunning(context: Context): Promise<Release | undefined> {
  const [head] = historyOf(context.cluster);
  return head && readFromStore(context, head);
}

/** `target`, and the releases that a rollback to it would undo and that ReleaseState has no record of. */
export async function readUnrecorded(context: Context, target: Release): Promise<Release[]> {
  const { cluster } = context;
  const { unknown } = wayBack({ history: historyOf(cluster), status: cluster.status, releases: [target] }, target);
  const found = await Promise.all(unknown.map((entry) => readFromStore(context, entry).catch(() => [])));
  return [target, ...found.flat()];
}

export async function openRunning(context: Context): Promise<Target> {
  const release = await readRunning(context).catch((error: unknown) => {
    throw new Error(`the running release cannot be read: ${messageOf(error)}`, { cause: error });
  });
  if (!release) throw new Error('the cluster has accepted no release yet: name one to "keelson diff"');
  return { release, published: !seedDigest(release.image) };
}

/** The stored releases that `target` would replace. One that cannot be read is added to `gaps`. */
export function readEarlierReleases(
  { client, cluster, namespace, flags }: Context,
  target: Release,
  gaps: string[],
): AsyncIterable<Manifest[]> {
  return earlierReleases(target, {
    history: historyOf(cluster),
    stored: cluster.status.stored ?? [],
    read: async (stored) => {
      const release = await readStored(new ReleaseSecrets(client, namespace), stored, flags);
      if (!release) gaps.push(`the stored copy of ${stored.version} cannot be read, so more of it may be pruned`);
      return release;
    },
  });
}

/** `running` gives the manifests that may name trusted keys. Registries are reached with this machine's settings. */
export async function checkSignature(
  { client, cluster, namespace, flags }: Context,
  { release, published, file }: Target,
  running: () => Promise<readonly Manifest[]>,
): Promise<Signature> {
  const { image } = release;
  if (!published && !file) return { state: "Unchecked", message: "only an image or a file has a signature" };
  if (wasVerified(historyOf(cluster), image))
    return { state: "Verified", message: "the cluster has verified this image before" };
  if (historyOf(cluster)[0]?.image === image)
    return { state: "Unchecked", message: "the cluster has accepted this image already" };
  if (isSameRelease(release, rollbackTarget(historyOf(cluster))) && isAmong(release, cluster.status.stored ?? []))
    return { state: "Unchecked", message: "a rollback takes the cluster's own copy, checked by digest" };
  const readKey = async (path: string) => [path, await readFile(path, "utf8")] as const;
  const given = await Promise.all((flags.trustedKey ?? []).map(readKey));
  const ofOperator = cluster.status.operator?.trustedKeys.map(({ name, key }) => [name, key] as const) ?? [];
  const { verifyInCluster } = await import("../../release/sources/verify.ts");
  const { SignatureUnknownError } = await import("../../release/signatures/verify.ts");
  try {
    const keys = {
      ...parseConfig(await client.get(configRef(namespace))).keys,
      ...Object.fromEntries([...ofOperator, ...given]),
    };
    if (Object.keys(keys).length === 0 && !historyOf(cluster).some(isCompleted))
      return { state: "Unchecked", message: "an install checks it only if a key is trusted" };
    const { signedBy } = await verifyInCluster(file ? uploadImage(file.digest) : image, {
      file,
      client,
      namespace,
      keys,
      registry: await registryOptions(flags),
      running: await running(),
      stores: cluster.clusterVersion.spec.signatureStores,
    });
    return { state: "Verified", message: `signed by ${signedBy.join(", ")}` };
  } catch (error) {
    const isUnknown = error instanceof SignatureUnknownError || error instanceof ApiError;
    return { state: isUnknown ? "Unknown" : "Refused", message: messageOf(error) };
  }
}
