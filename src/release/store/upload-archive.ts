// What an upload holds: a tar archive of `blobs/DIGEST` and `signatures/N`. Whoever reads it trusts none of it.
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../api/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import { readTar, writeTar } from "../archive/tar.ts";
import type { ReleaseFiles } from "../format/release.ts";
import { createMemoryRepository } from "../registry/memory.ts";
import { requireManifest } from "../registry/oci.ts";
import { readReleaseFiles } from "../registry/pull.ts";
import { readUpload } from "./uploads.ts";

/** `blobs` are the release image's index, its manifests, and the layers that are read for its files, by digest. */
export type UploadContent = { digest: string; blobs: Map<string, Buffer>; signatures: Buffer[] };

/** The files are read on demand, so that the signature can be checked first. */
export type OpenedUpload = {
  digest: string;
  signatures: Buffer[];
  files: (architecture?: string) => Promise<ReleaseFiles>;
};

/** It is held in etcd, and in the operator's memory. */
export const uploadLimit = { bytes: 64 * 2 ** 20, entries: 10_000 };

export function packUpload({ blobs, signatures }: UploadContent): Promise<Buffer> {
  const files = [
    ...[...blobs].map(([digest, bytes]) => ({ path: `blobs/${digest}`, bytes })),
    ...signatures.map((bytes, index) => ({ path: `signatures/${index + 1}`, bytes })),
  ];
  return buffer(writeTar(files.map(({ path, bytes }) => ({ path, size: bytes.length, content: () => [bytes] }))));
}

async function unpackUpload(digest: string, bytes: Buffer | undefined): Promise<UploadContent> {
  if (!bytes) throw new Error("some of its Secrets are missing");
  const content: UploadContent = { digest, blobs: new Map(), signatures: [] };
  for await (const { path, read } of readTar(Readable.from([bytes]), uploadLimit)) {
    const [folder, name = ""] = path.split("/");
    if (folder === "blobs") content.blobs.set(name, await read());
    if (folder === "signatures") content.signatures.push(await read());
  }
  return content;
}

/** Checks every digest, from the release image's own down to each layer's. */
export async function filesIn({ digest, blobs }: UploadContent, architecture?: string): Promise<ReleaseFiles> {
  const source = createMemoryRepository();
  for (const [name, bytes] of blobs) source.blobs.set(name, { size: bytes.length, content: () => [bytes] });
  return readReleaseFiles({ source, manifest: await requireManifest(source, digest) }, architecture);
}

function unreadable(error: unknown): never {
  const remedy = 'Run "keelson update" with the file again';
  throw new Error(`cannot read the uploaded file: ${messageOf(error)}. ${remedy}`, { cause: error });
}

export async function openUpload(client: KubeClient, namespace: string, digest: string): Promise<OpenedUpload> {
  const content = await unpackUpload(digest, await readUpload(client, namespace, digest)).catch(unreadable);
  return {
    digest,
    signatures: content.signatures,
    files: (architecture) => filesIn(content, architecture).catch(unreadable),
  };
}
