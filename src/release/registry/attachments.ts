import { sameJson } from "../../api/json.ts";
import { createIndex, createManifest, describeManifest, jsonBytes, mediaTypes, putBytes, referrersTag } from "./oci.ts";
import type { Descriptor, Manifest, Repository } from "./oci.ts";

/** The tag under which cosign's classic signatures of a digest are kept, one in each layer. */
export function signaturesTag(digest: string): string {
  return `${digest.replace(":", "-")}.sig`;
}

/** Adds layers, whose blobs the target has already, to the classic signatures that are there. */
export async function addSignatureLayers(target: Repository, digest: string, added: Descriptor[]): Promise<void> {
  const present = (await target.manifest(signaturesTag(digest)))?.layers ?? [];
  const missing = added.filter((layer) => !present.some((other) => sameJson(layer, other)));
  if (missing.length === 0) return;
  const layers = [...present, ...missing];
  const rootfs = { type: "layers", diff_ids: layers.map((layer) => layer.digest) };
  const config = await putBytes(target, mediaTypes.config, jsonBytes({ architecture: "", os: "", config: {}, rootfs }));
  await target.putManifest(createManifest({ config, layers }), signaturesTag(digest));
}

/** Makes a manifest that the target has already findable from its subject. Only some registries do that themselves. */
export async function listReferrer(target: Repository, subject: string, referrer: Manifest): Promise<void> {
  const listed = await target.referrers(subject);
  if (listed.some(({ digest }) => digest === referrer.digest)) return;
  const { artifactType = referrer.config?.mediaType, annotations } = referrer;
  const entry = { ...describeManifest(referrer), artifactType, annotations };
  await target.putManifest(createIndex([...listed, entry]), referrersTag(subject));
}
