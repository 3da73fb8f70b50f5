import { KeyObject, type webcrypto } from "node:crypto";
// This import must come before @peculiar/x509.
import { removeReflectStub } from "./reflect-stub.ts";
import * as x509 from "@peculiar/x509";

removeReflectStub();

/** A certificate and its private key, in PEM. */
export interface Identity {
  cert: string;
  key: string;
}

export interface Authority {
  /** The CA certificate, in PEM. */
  cert: string;
  /** Issues a certificate for a client or a loopback server. Kubernetes reads the user and group from it. */
  issue(name: string, group?: string): Promise<Identity>;
}

const dayMs = 86_400_000;
// Generating RSA keys would slow the sandbox's start noticeably.
const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** A new certificate authority, whose key never leaves memory. */
export async function createAuthority(commonName: string): Promise<Authority> {
  const caKeys = await generateKeys();
  const issuer = [{ CN: [commonName] }];

  async function sign(
    subject: x509.JsonName,
    publicKey: webcrypto.CryptoKey,
    extensions: x509.Extension[],
  ): Promise<string> {
    const certificate = await x509.X509CertificateGenerator.create({
      subject,
      issuer,
      notBefore: new Date(Date.now() - dayMs),
      notAfter: new Date(Date.now() + 365 * dayMs),
      publicKey,
      signingKey: caKeys.privateKey,
      signingAlgorithm: algorithm,
      extensions,
    });
    return `${certificate.toString("pem")}\n`;
  }

  return {
    cert: await sign(issuer, caKeys.publicKey, [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ]),
    async issue(name, group) {
      const { publicKey, privateKey } = await generateKeys();
      const subject: x509.JsonName = group ? [{ O: [group] }, { CN: [name] }] : [{ CN: [name] }];
      const cert = await sign(subject, publicKey, [
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
        new x509.SubjectAlternativeNameExtension([
          { type: "dns", value: "localhost" },
          { type: "ip", value: "127.0.0.1" },
          { type: "ip", value: "::1" },
        ]),
        await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
      ]);
      return { cert, key: toPem(privateKey) };
    },
  };
}

/** A private key in PEM, for signing service account tokens. */
export async function generateSigningKey(): Promise<string> {
  return toPem((await generateKeys()).privateKey);
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
}

function toPem(privateKey: webcrypto.CryptoKey): string {
  return KeyObject.from(privateKey).export({ type: "sec1", format: "pem" }).toString();
}
