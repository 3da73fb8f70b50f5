// What a release says about the values that a cluster makes or computes. No value that a chart generated is in here.
import * as z from "zod";
import { toYaml } from "../../yaml/parse.ts";

/** Text in which references are replaced. */
const template = z.string();

/** Random text. Each character is drawn from `alphabet`. */
const textSchema = z.strictObject({
  type: z.literal("random"),
  length: z.int().min(1).max(65_536),
  alphabet: z.string().min(2),
  /** How the length and alphabet are arranged, if the text is not just drawn from the alphabet. */
  shape: z.enum(["uuid", "base64-bytes"]).optional(),
  /** How many of the characters of `base64-bytes` are `=`. As part of the value, they are never added to one that exists. */
  padding: z.int().min(1).max(2).optional(),
});

/** A private key, in PEM. A CA's key may be used in no manifest. */
const keySchema = z.strictObject({
  type: z.literal("key"),
  algorithm: z.enum(["rsa", "ec", "ed25519"]),
  bits: z.int().min(1024).max(8192).optional(),
  curve: z.string().optional(),
  encoding: z.enum(["pkcs1", "pkcs8", "sec1"]),
});

/** A certificate, in PEM, with a final newline. `key` and `issuer` name other definitions. Without an issuer it signs itself. */
const certificateSchema = z.strictObject({
  type: z.literal("certificate"),
  key: z.string(),
  issuer: z.string().optional(),
  /** In order, as `["CN", "web.${keelson.domain}"]`. */
  subject: z.array(z.tuple([z.string(), template])),
  dnsNames: z.array(template),
  ipAddresses: z.array(template),
  lifetimeSeconds: z.int().min(1),
  isCa: z.boolean(),
  /** The bits of the key usage extension, as `KeyUsageFlags` of `@peculiar/x509` numbers them. */
  keyUsages: z.int(),
  /** Object identifiers. */
  extendedKeyUsages: z.array(z.string()),
});

/** A chart's SHA-256, in hex, of something that depends on the cluster's values. */
const checksumSchema = z.strictObject({
  type: z.literal("checksum"),
  /** Changes when, and only when, the release's own part of what is summed does. */
  base: z.string(),
  /** The parameters and definitions that it depends on. */
  of: z.array(z.string()),
  /** The keys of the objects that it sums, as far as the build can tell. */
  objects: z.array(z.string()),
});

const derivedTypes = ["text", "base64", "trimmed", "escaped", "yaml"] as const;
/** A template, always as a string. See {@link deriveText}. */
const derivedSchema = z.strictObject({ type: z.enum(derivedTypes), of: template });

export const definitionSchema = z.discriminatedUnion("type", [
  textSchema,
  keySchema,
  certificateSchema,
  checksumSchema,
  derivedSchema,
]);

export type Definition = z.infer<typeof definitionSchema>;
export type DerivedDefinition = z.infer<typeof derivedSchema>;
/** By name. A name has a dot, which tells it from a parameter's, and a generated value has the same one in every release. */
export type Definitions = Record<string, Definition>;

export const definitionName = /^[\w-]+(\.[\w-]+)+$/;

/** Whether it is computed from other values alone. The rest are made in the cluster, and kept there. */
export function isDerived(definition: Definition): definition is DerivedDefinition {
  return derivedTypes.some((type) => type === definition.type);
}

const derivations: Record<DerivedDefinition["type"], (text: string) => string> = {
  text: (text) => text,
  base64: (text) => Buffer.from(text).toString("base64"),
  trimmed: (text) => text.trim(),
  // For a place between double quotes, in a JSON or YAML file that a field holds.
  escaped: (text) => JSON.stringify(text).slice(1, -1),
  // For a value of such a YAML file: in quotes only if it needs them.
  yaml: (text) => (toYaml(text) === `${text}\n` ? text : JSON.stringify(text)),
};

/** The value of a derived definition, from its filled-in template. */
export const deriveText = ({ type }: DerivedDefinition, text: string): string => derivations[type](text);
