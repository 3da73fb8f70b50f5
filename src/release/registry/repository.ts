import type { Chunks } from "../chunks.ts";
import { RateLimits } from "../http/rate-limits.ts";
import { isTransient, retryTransient } from "../http/retry.ts";
import type { HttpResponse } from "../http/request.ts";
import { algorithmOf, digestOfBytes, verifiedChunks } from "./digests.ts";
import { ManifestCache } from "./manifest-cache.ts";
import { manifestTypes, maxDocumentBytes, parseManifest, referrersTag } from "./oci.ts";
import type { Descriptor, Manifest, Repository } from "./oci.ts";
import type { RegistryOptions } from "./options.ts";
import { digestPattern, type ImageReference } from "./reference.ts";
import { referrersFromApi } from "./referrers.ts";
import { openSession, type Actions, type Send } from "./session.ts";
import { statusError } from "./status-error.ts";

export interface RemoteRepository extends Repository {
  /** The digest that a tag names; undefined when there is no such tag. */
  resolve: (tag: string) => Promise<string | undefined>;
}

const accept = manifestTypes.join(", ");
const blobTimeoutMs = 30 * 60_000;

/** One repository of a registry, by the OCI distribution API. */
export function openRepository(image: ImageReference, actions: Actions, options: RegistryOptions): RemoteRepository {
  const { signal, rateLimits = new RateLimits(), manifests = new ManifestCache() } = options;
  const repository = `${image.registry}/${image.repository}`;
  const sendOnce = openSession(image, actions, options);
  const send: Send = (target, request) =>
    rateLimits.run(image.registry, () => retryTransient(() => sendOnce(target, request), signal));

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

  async function* blob(descriptor: Descriptor): AsyncGenerator<Uint8Array> {
    const maxBytes = Math.max(descriptor.size + 1, 2 ** 16);
    const request = { maxBytes, timeoutMs: blobTimeoutMs, allowDowngrade: true };
    const response = await send(`blobs/${descriptor.digest}`, request);
    if (response.status !== 200) throw await statusError(response, `send ${descriptor.digest}`);
    yield* verifiedChunks(response.chunks(), descriptor);
  }

  async function referrers(digest: string): Promise<Descriptor[]> {
    return (await referrersFromApi(send, digest)) ?? (await manifest(referrersTag(digest)))?.manifests ?? [];
  }

  async function putBlob(descriptor: Descriptor, content: () => Chunks): Promise<void> {
    const present = await send(`blobs/${descriptor.digest}`, { method: "HEAD", allowDowngrade: true });
    present.discard();
    if (present.status === 200) return;
    // A failed upload may have stored some bytes, so each attempt starts a new upload.
    const stored = await retryTransient(() => upload(descriptor, content), signal);
    if (stored.status !== 201) throw await statusError(stored, `store ${descriptor.digest}`);
    stored.discard();
  }

  async function upload({ digest, size }: Descriptor, content: () => Chunks): Promise<HttpResponse> {
    const algorithm = algorithmOf(digest);
    const query = algorithm === "sha256" ? "" : `?digest-algorithm=${algorithm}`;
    const started = await send(`blobs/uploads/${query}`, { method: "POST" });
    const location = started.headers.location && URL.parse(started.headers.location, started.url.href);
    if (started.status !== 202 || !location) throw await statusError(started, "start an upload");
    started.discard();
    location.search += `${location.search ? "&" : ""}digest=${digest}`;
    const headers = { "content-type": "application/octet-stream", "content-length": String(size) };
    return sendOnce(location, { method: "PUT", headers, body: content, timeoutMs: blobTimeoutMs });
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

  return { resolve, manifest, blob, referrers, putBlob, putManifest };
}
