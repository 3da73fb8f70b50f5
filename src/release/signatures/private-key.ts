import { createPrivateKey, scryptSync, type KeyObject } from "node:crypto";
import { xsalsa20poly1305 } from "@noble/ciphers/salsa.js";
import * as z from "zod";
import { parseDocument } from "../../api/validation.ts";

const encryptedPem = /-----BEGIN ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY-----([^]*?)-----END/;
const bytes = z.base64().transform((text) => Buffer.from(text, "base64"));
const envelopeSchema = z.object({
  kdf: z.object({
    name: z.literal("scrypt"),
    params: z.object({ N: z.literal([2 ** 15, 2 ** 16, 2 ** 17]), r: z.literal(8), p: z.literal(1) }),
    salt: bytes,
  }),
  cipher: z.object({ name: z.literal("nacl/secretbox"), nonce: bytes }),
  ciphertext: bytes,
});

/** Reads a key as `cosign generate-key-pair` writes it, or an ordinary private key in PEM. */
export function parseSigningKey(text: string, password = ""): KeyObject {
  const [, encrypted] = encryptedPem.exec(text) ?? [];
  if (encrypted) return createPrivateKey({ key: decrypt(encrypted, password), format: "der", type: "pkcs8" });
  if (text.includes("PUBLIC KEY-----")) throw new Error("the key is a public key: signing needs the private one");
  try {
    return createPrivateKey({ key: text, passphrase: password });
  } catch {
    throw text.includes("ENCRYPTED") ? wrongPassword(password) : new Error("the key is not a private key in PEM");
  }
}

function decrypt(base64: string, password: string): Buffer {
  const { kdf, cipher, ciphertext } = parseDocument(envelopeSchema, Buffer.from(base64, "base64"), "the key");
  const secret = scryptSync(password, kdf.salt, 32, { ...kdf.params, maxmem: 2 ** 28 });
  try {
    return Buffer.from(xsalsa20poly1305(secret, cipher.nonce).decrypt(ciphertext));
  } catch {
    throw wrongPassword(password);
  }
}

function wrongPassword(password: string): Error {
  return new Error(password ? "COSIGN_PASSWORD does not decrypt the key" : "the key is encrypted: set COSIGN_PASSWORD");
}
