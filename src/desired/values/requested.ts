// The values that an administrator has asked for. Commands write this Secret, and the operator only reads it.
import * as z from "zod";
import type { HistoryEntry } from "../../api/cluster-version.ts";
import { canonicalJson, stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { parseDocument } from "../../api/validation.ts";

const secretType = "keelson.dev/values.v1";
const dataKey = "values.json";

const objectName = z.string().regex(/^[a-z\d]([-.a-z\d]*[a-z\d])?$/, "this is not a Kubernetes name");

export const secretKeyRefSchema = z.strictObject({
  secretKeyRef: z.strictObject({ namespace: objectName, name: objectName, key: z.string().min(1) }),
});
const givenSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), secretKeyRefSchema]));

export const requestedSchema = z.strictObject({
  /** They may name parameters that only an earlier release has, so that going back to it finds them. */
  values: givenSchema,
  /**
   * These replace `values` from the update to `image` on, so that the running release does not get them ahead of it.
   * `after` is the start time of the history's newest entry when they were given.
   */
  forUpdate: z.strictObject({ image: z.string(), after: z.string(), values: givenSchema }).optional(),
});

export type SecretKeyRef = z.infer<typeof secretKeyRefSchema>["secretKeyRef"];
export type GivenValues = z.infer<typeof givenSchema>;
export type RequestedValues = z.infer<typeof requestedSchema>;

/** `namespace` is the operator's. */
export const requestedValuesRef = (namespace: string): ObjectRef => ({
  ...kinds.secret,
  namespace,
  name: "keelson-values",
});

export function parseRequestedValues(secret: KubeObject | undefined): RequestedValues {
  if (!secret) return { values: {} };
  const what = `the Secret ${secret.metadata.name}`;
  if (secret["type"] !== secretType) throw new Error(`${what} does not have the type ${secretType}`);
  return parseDocument(requestedSchema, Buffer.from(stringAt(secret, "data", dataKey) ?? "", "base64"), what);
}

export function requestedValuesSecret(namespace: string, requested: RequestedValues): KubeObject {
  const data = { [dataKey]: Buffer.from(canonicalJson(requested)).toString("base64") };
  return { ...kinds.secret, metadata: { name: requestedValuesRef(namespace).name, namespace }, type: secretType, data };
}

/** The values that are asked for the release with this image. */
export function givenFor(
  { values, forUpdate }: RequestedValues,
  image: string,
  history: readonly HistoryEntry[],
): GivenValues {
  if (!forUpdate) return values;
  const wasAccepted = history.some((entry) => entry.image === forUpdate.image && entry.startedTime >= forUpdate.after);
  return wasAccepted || image === forUpdate.image ? forUpdate.values : values;
}
