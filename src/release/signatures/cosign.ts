import { createHash, createPublicKey, sign, verify, type KeyObject } from "node:crypto";
import * as z from "zod";
import { parseDocument } from "../../api/validation.ts";
import { addCosignLayers, listReferrer, signaturesTag } from "../registry/attachments.ts";
import * as oci from "../registry/oci.ts";
import { checkClaim, cosignClaimType, cosignPredicateType } from "./claim.ts";
import { maxSignatureBytes } from "./packets.ts";

const cosignTypes = {
  classic: "application/vnd.dev.cosign.simplesigning.v1+json",
  bundle: "application/vnd.dev.sigstore.bundle.v0.3+json",
  statement: "application/vnd.in-toto+json",
  empty: "application/vnd.oci.empty.v1+json",
};
const signatureAnnotation = "dev.cosignproject.cosign/signature";

const bundleSchema = z.object({
  dsseEnvelope: z.object({
    payloadType: z.literal(cosignTypes.statement),
    payload: z.string(),
    signatures: z.array(z.object({ sig: z.string() })).max(16),
  }),
});

/** A signature in either of cosign's formats as one document, which can be saved in a ConfigMap like an OpenPGP one. */
const savedSchema = z.object({
  version: z.literal(1),
  format: z.enum(["cosign", "statement"]),
  payload: z.string(),
  signature: z.string(),
});

function toSaved(fields: Omit<z.infer<typeof savedSchema>, "version">): Buffer {
  return oci.jsonBytes({ version: 1, ...fields });
}

/** No OpenPGP packet starts with a brace. */
export function isCosignSignature(bytes: Buffer): boolean {
  return bytes.toString("latin1", 0, 1) === "{";
}

/** What a DSSE envelope's signature covers. */
export function envelopeBytes(payload: Buffer): Buffer {
  const type = cosignTypes.statement;
  return Buffer.concat([Buffer.from(`DSSEv1 ${type.length} ${type} ${payload.length} `), payload]);
}

export function signBytes(key: KeyObject, bytes: Buffer): string {
  return sign(hashesFor(key)[0], bytes, key).toString("base64");
}

/** On the larger curves, cosign has used both the matching hash and SHA-256. */
function hashesFor(key: KeyObject): (string | null)[] {
  if (key.asymmetricKeyType === "ed25519") return [null];
  const matching = { secp384r1: "sha384", secp521r1: "sha512" }[key.asymmetricKeyDetails?.namedCurve ?? ""];
  return matching ? [matching, "sha256"] : ["sha256"];
}

/** Throws unless one of the keys has signed a claim for `digest`. */
export function checkCosign(keys: KeyObject[], bytes: Buffer, digest: string): void {
  const { format, payload, signature } = parseDocument(savedSchema, bytes, "it");
  const content = Buffer.from(payload, "base64");
  const signed = format === "statement" ? envelopeBytes(content) : content;
  const value = Buffer.from(signature, "base64");
  if (!keys.some((key) => hashesFor(key).some((hash) => verify(hash, signed, key, value)))) {
    throw new Error("it was made by another key, or altered");
  }
  checkClaim(format, content, digest);
}

export async function* classicSignatures(source: oci.ImageSource, digest: string): AsyncGenerator<Buffer> {
  for (const layer of (await source.manifest(signaturesTag(digest)))?.layers ?? []) {
    const signature = layer.annotations?.[signatureAnnotation];
    if (!signature) continue;
    const payload = await oci.readSmallBlob(source, layer);
    yield toSaved({ format: "cosign", payload: payload.toString("base64"), signature });
  }
}

export async function* bundledSignatures(source: oci.ImageSource, digest: string): AsyncGenerator<Buffer> {
  // Do not filter by the listed artifact type: cosign lists its bundles with the empty type.
  for (const referrer of await source.referrers(digest)) {
    const [layer] = (await source.manifest(referrer.digest))?.layers ?? [];
    if (!layer?.mediaType.startsWith("application/vnd.dev.sigstore.bundle")) continue;
    // Skip a large or differently shaped attestation rather than fail, so that later signatures are still found.
    if (layer.size > maxSignatureBytes) continue;
    const document = parseDocument(z.unknown(), await oci.readSmallBlob(source, layer), "a bundle");
    const bundle = bundleSchema.safeParse(document);
    if (!bundle.success) continue;
    const { payload, signatures } = bundle.data.dsseEnvelope;
    for (const { sig } of signatures) yield toSaved({ format: "statement", payload, signature: sig });
  }
}

/** The signatures in both formats. */
export async function attachedSignatures(source: oci.ImageSource, digest: string): Promise<Buffer[]> {
  const found: Buffer[] = [];
  for (const read of [bundledSignatures, classicSignatures])
    for await (const signature of read(source, digest)) found.push(signature);
  return found;
}

export async function addClassic(target: oci.Repository, digest: string, key: KeyObject, name: string): Promise<void> {
  const identity = { "docker-reference": name };
  const critical = { identity, image: { "docker-manifest-digest": digest }, type: cosignClaimType };
  const payload = oci.jsonBytes({ critical, optional: null });
  const layer = await oci.putBytes(target, cosignTypes.classic, payload);
  const annotations = { [signatureAnnotation]: signBytes(key, payload) };
  await addCosignLayers(target, signaturesTag(digest), [{ ...layer, annotations }]);
}

export async function addBundle(target: oci.Repository, subject: oci.Manifest, key: KeyObject): Promise<void> {
  const [algorithm = "", hex] = subject.digest.split(":");
  const statement = oci.jsonBytes({
    _type: "https://in-toto.io/Statement/v1",
    subject: [{ digest: { [algorithm]: hex }, annotations: {} }],
    predicateType: cosignPredicateType,
  });
  const publicKey = createPublicKey(key).export({ type: "spki", format: "der" });
  const bundle = oci.jsonBytes({
    mediaType: cosignTypes.bundle,
    verificationMaterial: { publicKey: { hint: createHash("sha256").update(publicKey).digest("base64") } },
    dsseEnvelope: {
      payload: statement.toString("base64"),
      payloadType: cosignTypes.statement,
      signatures: [{ sig: signBytes(key, envelopeBytes(statement)) }],
    },
  });
  const manifest = oci.createManifest({
    artifactType: cosignTypes.bundle,
    config: await oci.putBytes(target, cosignTypes.empty, oci.jsonBytes({})),
    layers: [await oci.putBytes(target, cosignTypes.bundle, bundle)],
    subject: oci.describeManifest(subject),
    annotations: {
      "dev.sigstore.bundle.content": "dsse-envelope",
      "dev.sigstore.bundle.predicateType": cosignPredicateType,
    },
  });
  await target.putManifest(manifest);
  await listReferrer(target, subject.digest, manifest);
}
