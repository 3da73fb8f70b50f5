import { makeSecret } from "../desired/values/secrets.ts";
import { type CertificateFields, type Identity, signCertificate } from "../desired/values/x509.ts";

export interface Authority {
  /** The CA certificate, in PEM. */
  cert: string;
  /** Issues a certificate for a client or a loopback server. Kubernetes reads the user and group from it. */
  issue(name: string, group?: string): Promise<Identity>;
}

const dayMs = 86_400_000;
const keyCertSign = 32;
const serverAndClientAuth = ["1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"];

/** A new certificate authority, whose key never leaves memory. */
export async function createAuthority(commonName: string): Promise<Authority> {
  const ca = await createIdentity({ subject: [["CN", commonName]], isCa: true, keyUsages: keyCertSign });
  return {
    cert: ca.cert,
    issue(name, group) {
      const subject: CertificateFields["subject"] = [["CN", name]];
      if (group) subject.unshift(["O", group]);
      const loopback = { dnsNames: ["localhost"], ipAddresses: ["127.0.0.1", "::1"] };
      return createIdentity({ subject, ...loopback, extendedKeyUsages: serverAndClientAuth }, ca);
    },
  };
}

async function createIdentity(fields: Partial<CertificateFields>, issuer?: Identity): Promise<Identity> {
  const key = await generateSigningKey();
  const none = { subject: [], dnsNames: [], ipAddresses: [], isCa: false, keyUsages: 0, extendedKeyUsages: [] };
  const validity = { notBefore: Date.now() - dayMs, notAfter: Date.now() + 365 * dayMs };
  return { key, cert: await signCertificate({ ...none, ...fields, ...validity, key, issuer }) };
}

/** A private key in PEM. Generating RSA keys would slow the sandbox's start noticeably. */
export function generateSigningKey(): Promise<string> {
  return makeSecret({ type: "key", algorithm: "ec", encoding: "sec1" });
}
