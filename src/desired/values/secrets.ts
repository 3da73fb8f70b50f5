// Passwords and private keys: taken from the cluster, or else made.
import { createPrivateKey, generateKeyPair, type KeyObject, randomBytes, randomInt, randomUUID } from "node:crypto";
import { promisify } from "node:util";
import type { Definition } from "../../release/values/definitions.ts";
import { stampAnnotation } from "../stamp.ts";
import type { Reading } from "./live-values.ts";

export type SecretDefinition = Extract<Definition, { type: "random" | "key" }>;

/**
 * The value that the cluster has, whatever its length or algorithm. It throws if there may be one that it cannot read.
 * `formerValues` are those of earlier releases that this one has no name for, or undefined if nothing is on record.
 */
export function takeSecret(
  { type }: SecretDefinition,
  readings: Reading[],
  formerValues: string[] | undefined,
): string | undefined {
  const found = readings.find(({ value }) => value !== undefined && (type === "random" || isPrivateKey(value)));
  if (found) return found.value;
  // Keelson knows every value in text that it wrote. If none of them has lost its name, this one is new.
  const mayHoldIt = ({ object, text }: Reading): boolean =>
    !formerValues ||
    !object.metadata.annotations?.[stampAnnotation] ||
    formerValues.some((value) => text.includes(value) || Buffer.from(text, "base64").includes(value));
  const place = readings.find(mayHoldIt)?.place;
  if (!place) return undefined;
  throw new Error(
    `${place.manifest.key} may hold a ${type === "key" ? "private key" : "password"} at ${place.path.join(".")}, but ` +
      `that field is not in the form that ${place.manifest.file} gives it. To keep the value, edit the field into that ` +
      "form. To get a new value, remove the field",
  );
}

function isPrivateKey(pem: string): boolean {
  try {
    return Boolean(createPrivateKey(pem));
  } catch {
    return false;
  }
}

export async function makeSecret(definition: SecretDefinition): Promise<string> {
  if (definition.type === "key")
    return (await makeKey(definition)).export({ type: definition.encoding, format: "pem" }).toString();
  const { shape, length, padding = 0 } = definition;
  if (shape === "uuid") return randomUUID();
  if (shape === "base64-bytes") return randomBytes(Math.floor((length * 3) / 4) - padding).toString("base64");
  const alphabet = Array.from(definition.alphabet);
  return Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join("");
}

async function makeKey({
  algorithm,
  bits = 2048,
  curve = "P-256",
}: Extract<Definition, { type: "key" }>): Promise<KeyObject> {
  const generate = promisify(generateKeyPair);
  if (algorithm === "rsa") return (await generate("rsa", { modulusLength: bits })).privateKey;
  if (algorithm === "ec") return (await generate("ec", { namedCurve: curve })).privateKey;
  return (await generate("ed25519", undefined)).privateKey;
}
