// Turns a manifest into the object that this cluster should have.
import { isJsonObject, type Json, objectsAt, valueAt } from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import type { KindRef, KubeObject } from "../api/object.ts";
import type { KeptFields, KeptImage } from "../api/release-state.ts";
import { type Environment, inject, isInjected } from "../release/format/inject.ts";
import { bodyOf, type Manifest } from "../release/format/release.ts";
import { completeRequiredFields } from "../release/format/required-fields.ts";
import { type FieldRules, fieldRulesOf, type RuleInputs } from "./field-rules.ts";
import { keepFields } from "./kept-fields.ts";
import { keepImage } from "./kept-image.ts";
import { formatStamp, managedLabel, type Stamp, stampAnnotation } from "./stamp.ts";
import { shortHash } from "../api/hash.ts";

/** `fields` are paths that begin with a version. `conversion` is set if the manifest has no webhook, and the CRD keeps its own. */
export type Retained = { versions: string[]; fields: string[]; conversion: boolean };

export type DesiredObject = Pick<ObjectInputs, "crdGeneration"> & {
  /** Ready to send, with the label and the stamp. */
  body: KubeObject;
  stamp: Stamp;
  ruleFor: FieldRules;
  /** The manifest that was last applied to the object. It is looked up only when a merge needs it. */
  previous?: KubeObject;
  /** What a CRD keeps, although its manifest lacks it. */
  retained?: Retained;
};

/** What the cluster contributes to one desired object. */
export type ObjectInputs = Pick<RuleInputs, "autoscaled" | "exempt"> & {
  environment: Environment;
  /** The generation of the CRD that defines the kind, if there is one. */
  crdGeneration: number | undefined;
  /** Keeps a workload at zero replicas. */
  scaleToZero: boolean;
  kept?: KeptFields;
  keptImage?: KeptImage;
};

export function isCustomResource(desired: DesiredObject): boolean {
  return desired.crdGeneration !== undefined;
}

/** For a hash of a manifest's content that others can read. With a secret value in it, it cannot be used to test a guess. */
export function contentHash({ secret }: Manifest, content: unknown): string {
  return shortHash(secret ? [secret.salt, content] : content);
}

/** The digest for the stamp. It omits a ClusterOperator's status, which changes with each version but is not written. */
export function writtenDigest(manifest: Manifest): string {
  return isKind(manifest.ref, kinds.clusterOperator)
    ? contentHash(manifest, writablePart(bodyOf(manifest)))
    : manifest.digest;
}

export function desiredObjectOf(manifest: Manifest, inputs: ObjectInputs): DesiredObject {
  const { environment, autoscaled } = inputs;
  const stated = bodyOf(manifest);
  keepFields(stated, inputs.kept);
  keepImage(stated, inputs.keptImage);
  const body = inject(completeRequiredFields(writablePart(stated)), environment);
  encodeStringData(body);
  dropEmptyCaBundles(body);

  const { spec } = body;
  const statesReplicas = inputs.scaleToZero || (valueAt(spec, "replicas") ?? null) !== null;
  if (isKind(body, kinds.deployment, kinds.statefulSet) && isJsonObject(spec)) {
    // Own the default: scaling an unowned `replicas` through the subresource leaves no trace in `managedFields`.
    if (!autoscaled) spec["replicas"] ??= 1;
    if (inputs.scaleToZero) spec["replicas"] = 0;
  }

  const hashed = isInjected(manifest) || inputs.scaleToZero ? body : environment.owner;
  const stamp = { digest: writtenDigest(manifest), inputs: hashed ? contentHash(manifest, hashed) : "", seal: "" };
  body.metadata.labels = { ...body.metadata.labels, [managedLabel]: "true" };
  body.metadata.annotations = { ...body.metadata.annotations, [stampAnnotation]: formatStamp(stamp) };

  const ruleFor = fieldRulesOf(body, {
    statesReplicas,
    exempt: inputs.exempt.map((field) => storedPath(body, field)),
    autoscaled: autoscaled && !inputs.scaleToZero,
    isCustomResource: inputs.crdGeneration !== undefined,
  });
  return { body, stamp, crdGeneration: inputs.crdGeneration, ruleFor };
}

/** Drops what the server sets, such as the status and UID of a manifest that was saved from a cluster. */
function writablePart({ status: _status, metadata, ...rest }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, finalizers, ownerReferences } = metadata;
  const fields = isKind(rest, kinds.clusterOperator) ? { ...rest, spec: {} } : rest;
  return { ...fields, metadata: { name, namespace, labels, annotations, finalizers, ownerReferences } };
}

/**
 * Moves a Secret's `stringData` into `data`, in place. If the server did that, the keys would have no manager, and so
 * would never be removed. Other kinds are left alone.
 */
export function encodeStringData(object: KubeObject): void {
  const { data, stringData } = object;
  if (!isKind(object, kinds.secret) || !isJsonObject(stringData)) return;
  const encoded = Object.entries(stringData).flatMap(([key, value]): [string, string][] =>
    typeof value === "string" ? [[key, Buffer.from(value).toString("base64")]] : [],
  );
  // A value that is not a string is left for the server to reject.
  if (encoded.length < Object.keys(stringData).length) return;
  object["data"] = { ...(isJsonObject(data) && data), ...Object.fromEntries(encoded) };
  delete object["stringData"];
}

/** Where a manifest's field is in the stored object: a Secret's `stringData.x` is at `data.x`. */
export function storedPath(kind: KindRef, field: string): string {
  return isKind(kind, kinds.secret) ? field.replace(/^stringData(?=\.|$)/, "data") : field;
}

/** Generators leave an empty `caBundle`, or an encoded newline, as a placeholder for a controller to replace. */
function dropEmptyCaBundles(body: KubeObject): void {
  const holders: (Json | undefined)[] = [
    body["spec"],
    valueAt(body, "spec", "conversion", "webhook", "clientConfig"),
    ...objectsAt(body, "webhooks").map((webhook) => webhook["clientConfig"]),
  ];
  for (const holder of holders.filter(isJsonObject))
    if (holder["caBundle"] === "" || holder["caBundle"] === "Cg==" || holder["caBundle"] === null)
      delete holder["caBundle"];
}
