import * as z from "zod";
import { parseDocument } from "../../api/validation.ts";
import { listReferrer } from "../registry/attachments.ts";
import { digestOfBytes } from "../registry/digests.ts";
import * as oci from "../registry/oci.ts";
import { createMemoryRepository, type MemoryRepository } from "../registry/memory.ts";
import { readRange, readTarFile, type WriteOptions, writeTarFile } from "./tar-file.ts";
import { checkLimit, quotePath } from "./tar.ts";

/** A release file may hold every image of a release, for every architecture. */
const layoutLimit = { bytes: 2 ** 40, entries: 100_000 };
/** It lists each manifest of those images, so it is longer than an image's index may be. */
const indexSchema = z.object({ manifests: z.array(oci.descriptorSchema).max(layoutLimit.entries).nullish() });
const maxIndexBytes = 32 * 2 ** 20;
const tagAnnotation = "org.opencontainers.image.ref.name";
/** The tags of signatures, referrer lists and copied images, which start with the digest of their subject. */
const attachmentTag = /^sha(256|512)-[0-9a-f]{64}/;

/** Opens a tar archive of an OCI image layout that holds one image. Blobs stay on disk until they are read. */
export async function readLayout(path: string): Promise<oci.Image & { source: MemoryRepository }> {
  const repository = createMemoryRepository();
  let index: oci.Descriptor[] | undefined;
  for await (const entry of readTarFile(path, layoutLimit)) {
    const { offset: start, size, type } = entry;
    if (type === "directory") continue;
    if (type !== "file") throw new Error(`${quotePath(entry.path)} is a link or a device, not a regular file`);
    if (entry.path === "index.json" && size <= maxIndexBytes)
      index = parseDocument(indexSchema, await entry.read(), "index.json").manifests?.filter(oci.isManifest) ?? [];
    const [, algorithm, hex] = /^blobs\/(\w+)\/(\w+)$/.exec(entry.path) ?? [];
    if (hex) repository.blobs.set(`${algorithm}:${hex}`, { size, content: () => readRange(path, start, size) });
  }
  if (!index) throw new Error("it has no index.json, so it is not an OCI image layout as `release push` writes");

  for (const descriptor of index) {
    const tag = descriptor.annotations?.[tagAnnotation];
    if (tag) repository.tags.set(tag, descriptor);
  }
  const images = new Set<string>();
  for (const { digest, annotations } of index) {
    const tag = annotations?.[tagAnnotation];
    if (tag && attachmentTag.test(tag)) continue;
    const manifest = await oci.requireManifest(repository, digest);
    // Other tools put an image's referrers in index.json, next to the image.
    if (manifest.subject) await listReferrer(repository, manifest.subject.digest, manifest);
    else images.add(digest);
    if (!manifest.subject && !tag) await repository.putManifest(manifest, "latest");
  }
  const [digest] = images;
  if (!digest || images.size > 1) throw new Error(`it holds ${images.size} images, where one is expected`);
  return { source: repository, manifest: await oci.requireManifest(repository, digest) };
}

/** Replaces the file atomically, so `repository` may read its blobs from that same file. */
export async function writeLayout(path: string, repository: MemoryRepository, options?: WriteOptions): Promise<void> {
  const tagged = sorted(repository.tags).map(([tag, descriptor]) => ({
    ...descriptor,
    annotations: { ...descriptor.annotations, [tagAnnotation]: tag },
  }));
  // The largest first, so that a new signature does not move the layers that an interrupted copy has written.
  const blobs = sorted(repository.blobs).toSorted(([, a], [, b]) => b.size - a.size);
  const entries = [
    jsonFile("oci-layout", { imageLayoutVersion: "1.0.0" }),
    ...blobs.map(([digest, blob]) => ({ path: `blobs/${digest.replace(":", "/")}`, digest, ...blob })),
    jsonFile("index.json", { schemaVersion: 2, mediaType: oci.mediaTypes.index, manifests: tagged }),
  ];
  checkLimit(
    layoutLimit,
    entries.reduce((sum, { size }) => sum + size, 0),
    entries.length,
  );
  await writeTarFile(path, entries, options);
}

function jsonFile(path: string, value: unknown) {
  const bytes = oci.jsonBytes(value);
  return { path, digest: digestOfBytes(bytes), size: bytes.length, content: () => [bytes] };
}

function sorted<T>(map: Map<string, T>): [string, T][] {
  return [...map].toSorted(([a], [b]) => (a < b ? -1 : 1));
}
