import type { ClusterVersionSpec } from "../../api/cluster-version.ts";
import type { KubeObject } from "../../api/object.ts";
import type { StoredRelease } from "../../api/release-state.ts";
import { messageOf } from "../../api/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Logger } from "../../kube/log.ts";
import type { Manifest, Release, ReleaseFiles } from "../../release/format/release.ts";
import type { RegistryOptions } from "../../release/registry/options.ts";
import { readPacked } from "../../release/store/read.ts";
import { fingerprintOf, type ReleaseSecrets, seedDigest } from "../../release/store/secrets.ts";
import type { OpenedUpload } from "../../release/store/upload-archive.ts";
import { uploadDigest } from "../../release/store/uploads.ts";
import { ContentError, type Packed, parseInWorker } from "../../release/store/worker.ts";
import { notCopiedText } from "../../updates/uploads.ts";
import type { OperatorOptions } from "../options.ts";
import type { LoadedRelease, LoadFailure, ReleaseRequest } from "./lookup.ts";
import type { PullMemory } from "./pull-memory.ts";

/** Where a release can come from, at the start of one attempt. */
export type Sources = {
  options: OperatorOptions;
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
  store: Pick<ReleaseSecrets, "load">;
  pulls: PullMemory;
  stored: readonly StoredRelease[];
  proxy: KubeObject | undefined;
  /** The running release's manifests, which may name the keys that must sign the next. */
  running: readonly Manifest[];
  /** Whether the cluster has had keys. If so, a missing config means that they were lost, and a signature is still needed. */
  expectsKeys: () => boolean;
  stores: ClusterVersionSpec["signatureStores"];
  /** The repository whose copies of the images the cluster runs, if it does. */
  site: string | undefined;
};

/** Upstream allows four minutes, of which verifying may take half. */
const pullTimeoutMs = 120_000;

/** The release was retrieved, but is invalid. */
class InvalidReleaseError extends Error {}

export function loadFailureOf(error: unknown): LoadFailure {
  const reason = error instanceof InvalidReleaseError ? "LoadPayload" : "RetrievePayload";
  return { reason, message: messageOf(error) };
}

/** An accepted release is read from its stored copy, if there is one. Any other is verified, and then pulled. */
export async function loadRelease(sources: Sources, request: ReleaseRequest): Promise<LoadedRelease> {
  const { image, version, signature } = request;
  const seed = seedDigest(image);
  if (seed && signature === "Required") throw new Error(`${image} was installed from files, and so has no signature`);
  if (seed) return fromStore(sources, image, seed);
  const stored = sources.stored.find((one) => one.image === image && (!version || one.version === version));
  if (!stored || signature !== "Skip") return retrieve(sources, request);
  return fromStore(sources, image, stored.digest).catch((storeError: unknown) => {
    sources.log.warn({ image, error: messageOf(storeError) }, "cannot use the stored release; pulling it");
    return pullAgain(sources, request, stored).catch((error: unknown) => {
      throw new Error(`${messageOf(storeError)}; and ${messageOf(error)}`, { cause: error });
    });
  });
}

/** A tag may have been moved since the release was accepted. */
async function pullAgain(sources: Sources, request: ReleaseRequest, stored: StoredRelease): Promise<LoadedRelease> {
  const loaded = await retrieve(sources, request, stored);
  if (!request.image.includes("@") && fingerprintOf(loaded.release) !== stored.fingerprint)
    throw new Error(`${request.image} now holds other manifests than those that were accepted`);
  return loaded;
}

async function fromStore({ store, options }: Sources, image: string, digest: string): Promise<LoadedRelease> {
  const packed = await store.load(digest).catch((error: unknown) => {
    throw new Error(`the cluster's copy of the release cannot be read: ${messageOf(error)}`, { cause: error });
  });
  return { release: await parse(packed, image, options), source: { packed } };
}

/**
 * From its registry, or from the file that `keelson update` uploaded. A release that was `accepted` keeps its images where
 * they were then, whatever the registry says now.
 */
async function retrieve(
  sources: Sources,
  { image, version, signature }: ReleaseRequest,
  accepted?: StoredRelease,
): Promise<LoadedRelease> {
  const { options, client, proxy, signal } = sources;
  const [{ readAccess }, { pullRelease }, { withImagesFrom }] = await Promise.all([
    import("../../release/sources/access.ts"),
    import("../../release/registry/pull.ts"),
    import("../../release/format/relocate.ts"),
  ]);
  const { keys, hasConfig, ...access } = await readAccess(client, options, proxy);
  const registry = { ...access.registry, ...sources.pulls.optionsFor(access.quotaKey), signal };
  const upload = await uploadOf(sources, image);
  let trust: Pick<LoadedRelease, "verified" | "risk"> = {};
  const hasKeys = Object.keys(keys).length > 0 || (!hasConfig && sources.expectsKeys());
  if (signature !== "Skip" && (signature !== "RequiredIfAnyKey" || hasKeys)) {
    const { verifyInCluster } = await import("../../release/sources/verify.ts");
    try {
      const verification = { ...sources, namespace: options.namespace, keys, registry, file: upload };
      trust = { verified: await verifyInCluster(image, verification) };
    } catch (error) {
      if (signature !== "Optional") throw error;
      trust = { risk: `Forced: ${messageOf(error)}` };
    }
  }
  const found = upload
    ? await upload.files(registry.architecture)
    : (await pullRelease(image, { ...registry, timeoutMs: pullTimeoutMs })).files;
  const site = upload && !accepted ? await requireSiteImages(sources, upload.digest, registry) : accepted?.imagesFrom;
  const files = upload || accepted ? withImagesFrom(found, site) : found;
  const release = await parse(files, image, options);
  if (version && release.version !== version)
    throw new InvalidReleaseError(
      `${image} now holds version ${release.version}, and not the ${version} that was accepted`,
    );
  return { release, ...trust, source: { files } };
}

async function uploadOf({ client, options }: Sources, image: string): Promise<OpenedUpload | undefined> {
  const digest = uploadDigest(image);
  if (!digest) return undefined;
  return (await import("../../release/store/upload-archive.ts")).openUpload(client, options.namespace, digest);
}

/** A cluster that runs a site's copies must not go back to the vendors' registries because a release came in a file. */
async function requireSiteImages(
  { site }: Sources,
  digest: string,
  registry: RegistryOptions,
): Promise<string | undefined> {
  if (!site) return undefined;
  const { copiesAt } = await import("../../release/images/site.ts");
  if (!(await copiesAt(site, digest, registry))) throw new Error(notCopiedText(site, "FILE"));
  return site;
}

function parse(source: ReleaseFiles | Packed, image: string, { profile, exclude }: OperatorOptions): Promise<Release> {
  const options = { image, profile, exclude, trustsIndex: true };
  return (source instanceof Map ? parseInWorker(source, options) : readPacked(source, options)).catch(
    (error: unknown) => {
      throw error instanceof ContentError ? new InvalidReleaseError(error.message) : error;
    },
  );
}
