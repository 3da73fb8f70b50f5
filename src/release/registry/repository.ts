import type { Chunks } from "../chunks.ts";
import { RateLimits } from "../http/rate-limits.ts";
import { isTransient, retryTransient } from "../http/retry.ts";
import type { HttpResponse } from "../http/request.ts";
import { downloadBlob, finishUpload, startUpload } from "./blobs.ts";
import { digestOfBytes, verifiedChunks } from "./digests.ts";
import { ManifestCache } from "./manifest-cache.ts";
import { manifestTypes, maxDocumentBytes, parseManifest, referrersTag } from "./oci.ts";
import type { Descriptor, Manifest, Repository } from "./oci.ts";
import type { RegistryOptions } from "./options.ts";
import { digestPattern, type ImageReference } from "./reference.ts";
import { referrersFromApi } from "./referrers.ts";
import { LoginError, openSession, type Actions, type Send } from "./session.ts";
import { statusError } from "./status-error.ts";
import { listTags } from "./tags.ts";

export interface RemoteRepository extends Repository {
  /** With its registry. */
  name: string;
  hasBlob: (digest: string) => Promise<boolean>;
  /** The digest that a tag names; undefined when there is no such tag. */
  resolve: (tag: string) => Promise<string | undefined>;
  listTags: () => Promise<string[]>;
}

const accept = manifestTypes.join(", ");

/** One repository of a registry, by the OCI distribution API. */
export function openRepository(image: ImageReference, actions: Actions, options: RegistryOptions): RemoteRepository {
  const { signal, rateLimits = new RateLimits(), manifests = new ManifestCache() } = options;
  const repository = `${image.registry}/${image.repository}`;
  const sendOnce = openSession(image, actions, options);
  const retrying =
    (session: Send): Send =>
    (target, request) =>
      rateLimits.run(image.registry, () => retryTransient(() => session(target, request), signal));
  const send = retrying(sendOnce);
  /** By the repository to mount from. Undefined once the registry has refused that. */
  const mountSessions = new Map<string, Send | undefined>();

  /** A HEAD does not count as a pull. Some registries refuse it, or leave out the digest. */
  async function resolve(tag: string): Promise<string | undefined> {
    const response = await send(`manifests/${tag}`, { method: "HEAD", headers: { accept } });
    if (isTransient(response)) throw await statusError(response, `send the manifest ${tag}`);
    response.discard();
    if (response.status === 404) return undefined;
    const digest = response.headers["docker-content-digest"] ?? "";
    return response.status === 200 && digestPattern.test(digest) ? digest : (await download(tag))?.digest;
  }

  async function manifest(name: string): Promise<Manifest | undefined> {
    const digest = digestPattern.test(name) ? name : await resolve(name);
    if (!digest) return undefined;
    const found = manifests.get(repository, digest) ?? (await download(digest));
    // A pull-through cache may know a manifest only by its tag until that has been read.
    return found ?? (digest === name ? undefined : download(name));
  }

  async function download(name: string): Promise<Manifest | undefined> {
    const response = await send(`manifests/${name}`, { headers: { accept }, maxBytes: maxDocumentBytes });
    if (response.status === 404) {
      response.discard();
      return undefined;
    }
    if (response.status !== 200) throw await statusError(response, `send the manifest ${name}`);
    const found = parseManifest(await response.bytes(), name);
    manifests.add(repository, found);
    return found;
  }

  const blob = (descriptor: Descriptor): AsyncIterable<Uint8Array> =>
    verifiedChunks(downloadBlob(send, descriptor), descriptor);

  async function referrers(digest: string): Promise<Descriptor[]> {
    return (await referrersFromApi(send, digest)) ?? (await manifest(referrersTag(digest)))?.manifests ?? [];
  }

  async function hasBlob(digest: string): Promise<boolean> {
    const response = await send(`blobs/${digest}`, { method: "HEAD", allowDowngrade: true });
    response.discard();
    return response.status === 200;
  }

  async function putBlob(descriptor: Descriptor, content: () => Chunks, from?: ImageReference): Promise<void> {
    const { digest } = descriptor;
    if (await hasBlob(digest)) return;
    // A failed upload may have stored some bytes, so each attempt starts a new upload.
    const stored = await retryTransient(async () => {
      const mounted = from?.registry === image.registry ? await mount(digest, from.repository) : undefined;
      if (mounted?.status === 201) return mounted;
      const started = mounted ?? (await startUpload(send, digest));
      return finishUpload(sendOnce, started, descriptor, content, options.idleTimeoutMs);
    }, signal);
    if (stored.status !== 201) throw await statusError(stored, `store ${digest}`);
    stored.discard();
  }

  /** 201 if the blob was mounted, 202 if the registry started an upload instead, and undefined if it refused. */
  async function mount(digest: string, from: string): Promise<HttpResponse | undefined> {
    // A session of its own, so that a refusal of the wider token does not affect other requests.
    if (!mountSessions.has(from))
      mountSessions.set(from, retrying(openSession(image, actions, { ...options, alsoPulls: from })));
    const target = `blobs/uploads/?${new URLSearchParams({ mount: digest, from }).toString()}`;
    const response = await mountSessions
      .get(from)?.(target, { method: "POST" })
      .catch((error: unknown) => {
        if (!(error instanceof LoginError)) throw error;
        return undefined;
      });
    if (response && [201, 202].includes(response.status)) return response;
    response?.discard();
    mountSessions.set(from, undefined);
    return undefined;
  }

  async function putManifest({ mediaType, digest, bytes }: Manifest, name = digest): Promise<void> {
    const headers = { "content-type": mediaType };
    const response = await send(`manifests/${name}`, { method: "PUT", headers, body: bytes });
    if (response.status !== 201) throw await statusError(response, `store the manifest ${name}`);
    response.discard();
    // For a manifest pushed by tag, the registry chooses the digest algorithm.
    const stored = String(response.headers["docker-content-digest"] ?? digest);
    if (stored !== digest && stored !== digestOfBytes(bytes))
      throw new Error(`${image.registry} stored ${digest} as ${stored}`);
  }

  return {
    name: repository,
    location: image,
    hasBlob,
    resolve,
    listTags: () => listTags(send),
    manifest,
    blob,
    referrers,
    putBlob,
    putManifest,
  };
}
