import { sameJson } from "../../api/json.ts";
import { createIndex, createManifest, describeManifest, jsonBytes, mediaTypes, putBytes, referrersTag } from "./oci.ts";
import type { Descriptor, Manifest, Repository } from "./oci.ts";

/** The tag of a digest's classic cosign signatures, attestations or SBOM. Each signature or attestation is one layer. */
export function cosignTag(digest: string, kind: "sig" | "att" | "sbom"): string {
  return `${digest.replace(":", "-")}.${kind}`;
}

export const signaturesTag = (digest: string): string => cosignTag(digest, "sig");

/** Adds signatures or attestations to those under `tag`. Their blobs must already be in `target`. */
export async function addCosignLayers(target: Repository, tag: string, added: Descriptor[]): Promise<void> {
  if (added.length === 0) return;
  const present = (await target.manifest(tag))?.layers ?? [];
  const missing = added.filter((layer) => !present.some((other) => sameJson(layer, other)));
  if (missing.length === 0) return;
  const layers = [...present, ...missing];
  const rootfs = { type: "layers", diff_ids: layers.map((layer) => layer.digest) };
  const config = await putBytes(target, mediaTypes.config, jsonBytes({ architecture: "", os: "", config: {}, rootfs }));
  await target.putManifest(createManifest({ config, layers }), tag);
}

/** Lists `referrer`, already in `target`, under its subject's referrers tag, unless the registry lists it by itself. */
export async function listReferrer(target: Repository, subject: string, referrer: Manifest): Promise<void> {
  const listed = await target.referrers(subject);
  if (listed.some(({ digest }) => digest === referrer.digest)) return;
  const { artifactType = referrer.config?.mediaType, annotations } = referrer;
  const entry = { ...describeManifest(referrer), artifactType, annotations };
  await target.putManifest(createIndex([...listed, entry]), referrersTag(subject));
}
