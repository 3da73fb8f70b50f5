// The Secrets that carry a release file to the operator, until it has stored the release. `upload-archive.ts` has their content.
import { randomUUID } from "node:crypto";
import { type KubeObject, refOf } from "../../api/object.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { reservedRegistry } from "../registry/reference.ts";
import { idIn, idOf, joinParts, type PartsFormat, selectParts, splitParts, writeParts } from "./parts.ts";

export const uploadFormat = 1;

const format: PartsFormat = {
  type: `keelson.dev/upload.v${uploadFormat}`,
  label: "keelson.dev/upload",
  prefix: "keelson-upload",
};
/** Marks an upload whose request has yet to be written. */
const pendingAnnotation = "keelson.dev/pending";
const uploadPrefix = `${reservedRegistry}/file@`;

/** The image name of an uploaded release. `digest` is the release image's own, which signatures and waivers name. */
export const uploadImage = (digest: string): string => uploadPrefix + digest;

export function uploadDigest(image: string): string | undefined {
  return image.startsWith(uploadPrefix) ? image.slice(uploadPrefix.length) : undefined;
}

export const selectUploads = (namespace: string, digest?: string): Selection => selectParts(format, namespace, digest);

export const isPending = (part: KubeObject): boolean => part.metadata.annotations?.[pendingAnnotation] !== undefined;

export function isUploadOf(part: KubeObject, image: string): boolean {
  const digest = uploadDigest(image);
  return digest !== undefined && idIn(format, part) === idOf(digest);
}

/** The metadata of every part. */
export async function listUploads(client: KubeClient, namespace: string, digest?: string): Promise<KubeObject[]> {
  return (await client.list(selectUploads(namespace, digest), { metadataOnly: true })).items;
}

/** The upload is pending until `markRequested`. */
export async function writeUpload(
  client: KubeClient,
  namespace: string,
  upload: { bytes: Uint8Array; digest: string },
): Promise<void> {
  // A new value changes the parts that an interrupted upload left, so that the operator does not take them for abandoned.
  const annotations = { [pendingAnnotation]: randomUUID() };
  await writeParts(client, selectUploads(namespace, upload.digest), splitParts(format, namespace, upload), annotations);
}

export async function markRequested(client: KubeClient, namespace: string, digest: string): Promise<void> {
  const patch = { metadata: { annotations: { [pendingAnnotation]: null } } };
  for (const part of await listUploads(client, namespace, digest))
    await client.patch(refOf(part), patch, { metadataOnly: true }).catch((error: unknown) => {
      if (!hasCode(error, 404)) throw error;
    });
}

/** Undefined if the upload is missing or incomplete. The bytes have not been checked. */
export async function readUpload(client: KubeClient, namespace: string, digest: string): Promise<Buffer | undefined> {
  return joinParts((await client.list(selectUploads(namespace, digest))).items);
}

/** Leaves a part that has changed since it was listed, since that is being uploaded again. */
export async function deleteUploadPart(client: KubeClient, part: KubeObject): Promise<void> {
  await client.delete(refOf(part), { resourceVersion: part.metadata.resourceVersion }).catch((error: unknown) => {
    if (!hasCode(error, 409)) throw error;
  });
}
