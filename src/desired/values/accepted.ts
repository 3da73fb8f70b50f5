// The values that the operator has accepted and generated. Only the operator writes this Secret.
import { randomBytes } from "node:crypto";
import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import * as z from "zod";
import { canonicalJson, stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { valuesChangeSchema } from "../../api/release-state.ts";
import { parseDocument } from "../../api/validation.ts";
import { generatedStateSchema } from "./generated-state.ts";
import { requestedSchema } from "./requested.ts";

const secretType = "keelson.dev/accepted-values.v1";
const dataKey = "values.json.br";
const maxBytes = 64 * 1024 * 1024;

/** One set of values for one release. */
const revisionSchema = z.object({
  version: z.string(),
  image: z.string(),
  parameters: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  generated: z.record(z.string(), z.string()),
  /** The secret texts that the release puts outside the data of Secrets. Previews and dumps leave them out. */
  withheld: z.array(z.string()),
  /** The ID of the rollout that was newest when these values altered objects. While it still is, a new one is due. */
  follows: z.string().optional(),
  /** The components that values have altered since a rollout last completed. Undefined if that is not known. */
  components: z.array(z.string()).optional(),
  /** The start time of the history entry that completed with these values, once later ones exist. */
  completedIn: z.string().optional(),
});

const acceptedSchema = z.object({
  salt: z.string().min(1),
  state: generatedStateSchema.optional(),
  /** Newest first. The newest one of the accepted release is in force. Objects may still hold the older ones. */
  revisions: z.array(revisionSchema),
  changes: z.array(valuesChangeSchema),
  /** A copy of the requested values, in case their Secret is deleted while no operator runs. */
  requested: requestedSchema.optional(),
});

export type Revision = z.infer<typeof revisionSchema>;
export type AcceptedValues = z.infer<typeof acceptedSchema>;

/** `namespace` is the operator's. */
export const acceptedValuesRef = (namespace: string): ObjectRef => ({
  ...kinds.secret,
  namespace,
  name: "keelson-accepted-values",
});

/** For a cluster that has accepted none yet. */
export function noAcceptedValues(): AcceptedValues {
  return { salt: randomBytes(32).toString("base64url"), revisions: [], changes: [] };
}

export function parseAcceptedValues(secret: KubeObject): AcceptedValues {
  const what = `the Secret ${secret.metadata.namespace}/${secret.metadata.name}`;
  if (secret["type"] !== secretType) throw new Error(`${what} does not have the type ${secretType}`);
  let bytes: Buffer;
  try {
    const packed = Buffer.from(stringAt(secret, "data", dataKey) ?? "", "base64");
    bytes = brotliDecompressSync(packed, { maxOutputLength: maxBytes });
  } catch {
    throw new Error(`${what} is damaged`);
  }
  return parseDocument(acceptedSchema, bytes, what);
}

/** Revisions repeat the same keys and certificates, too far apart for gzip to notice. */
export function acceptedValuesSecret(namespace: string, accepted: AcceptedValues): KubeObject {
  const packed = brotliCompressSync(canonicalJson(accepted), { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } });
  const metadata = { name: acceptedValuesRef(namespace).name, namespace };
  return { ...kinds.secret, metadata, type: secretType, data: { [dataKey]: packed.toString("base64") } };
}

/** Every text that must not be shown, of the values in force and of those that objects may still hold. */
export function withheldTexts({ revisions }: AcceptedValues): string[] {
  return [...new Set(revisions.flatMap(({ withheld }) => withheld))];
}
