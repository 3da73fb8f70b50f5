import type { Chunks } from "../chunks.ts";
import { verifiedChunks } from "./digests.ts";
import { describeManifest, mediaTypes, parseManifest, readSmallBlob, referrersTag } from "./oci.ts";
import type { Descriptor, Repository } from "./oci.ts";

/** An in-memory repository, for an image that is being built or is read from a file. Blobs are read on demand. */
export interface MemoryRepository extends Repository {
  tags: Map<string, Descriptor>;
  /** By digest. Manifests are blobs too. */
  blobs: Map<string, { size: number; content: () => Chunks }>;
}

export function createMemoryRepository(): MemoryRepository {
  const repository: MemoryRepository = {
    tags: new Map(),
    blobs: new Map(),
    async manifest(name) {
      const digest = repository.tags.get(name)?.digest ?? name;
      const size = repository.blobs.get(digest)?.size;
      if (size === undefined) return undefined;
      return parseManifest(await readSmallBlob(repository, { mediaType: mediaTypes.manifest, digest, size }), digest);
    },
    async *blob(descriptor) {
      const blob = repository.blobs.get(descriptor.digest);
      if (!blob) throw new Error(`${descriptor.digest} is missing`);
      yield* verifiedChunks(blob.content(), descriptor);
    },
    lacksBlob: (digest) => !repository.blobs.has(digest),
    async referrers(digest) {
      return (await repository.manifest(referrersTag(digest)))?.manifests ?? [];
    },
    async putBlob({ digest, size }, content) {
      if (!repository.blobs.has(digest)) repository.blobs.set(digest, { size, content });
    },
    async putManifest(manifest, tag) {
      await repository.putBlob(describeManifest(manifest), () => [manifest.bytes]);
      if (tag) repository.tags.set(tag, describeManifest(manifest));
    },
  };
  return repository;
}
