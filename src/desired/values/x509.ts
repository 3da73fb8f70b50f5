// Signs certificates. The library is large, so the operator imports this file only when it has one to sign.
import { createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
// This import must come before @peculiar/x509.
import { removeReflectStub } from "../../release/values/reflect-stub.ts";
import * as x509 from "@peculiar/x509";

removeReflectStub();

/** A certificate and its private key, in PEM. */
export interface Identity {
  cert: string;
  key: string;
}

export type CertificateFields = {
  subject: [string, string][];
  dnsNames: string[];
  ipAddresses: string[];
  isCa: boolean;
  keyUsages: number;
  extendedKeyUsages: string[];
};

export type CertificateRequest = CertificateFields & {
  key: string;
  notBefore: number;
  notAfter: number;
  /** Without one, the certificate signs itself. */
  issuer?: Identity;
  /** A CA certificate with the same key. What it signed names its key identifier and its subject's exact bytes. */
  renews?: string;
};

export async function signCertificate(request: CertificateRequest): Promise<string> {
  const { dnsNames, ipAddresses, isCa, keyUsages, extendedKeyUsages } = request;
  const [issuer, renews] = [request.issuer?.cert, request.renews].map((pem) =>
    pem ? new x509.X509Certificate(pem) : undefined,
  );
  const publicKey = new x509.PublicKey(createPublicKey(request.key).export({ type: "spki", format: "der" }));
  const wanted = new x509.Name(request.subject.map(([type, value]) => ({ [type]: [value] })));
  const subject = renews?.subject === wanted.toString() ? renews.subjectName : wanted;
  const names = [
    ...dnsNames.map((value) => ({ type: "dns" as const, value })),
    ...ipAddresses.map((value) => ({ type: "ip" as const, value })),
  ];
  const issuerKeyId = issuer?.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const extensions = [
    keyUsages !== 0 && new x509.KeyUsagesExtension(keyUsages, true),
    extendedKeyUsages.length > 0 && new x509.ExtendedKeyUsageExtension(extendedKeyUsages),
    new x509.BasicConstraintsExtension(isCa, undefined, true),
    isCa &&
      (renews?.getExtension(x509.SubjectKeyIdentifierExtension) ??
        (await x509.SubjectKeyIdentifierExtension.create(publicKey))),
    issuerKeyId !== undefined && new x509.AuthorityKeyIdentifierExtension(issuerKeyId),
    names.length > 0 && new x509.SubjectAlternativeNameExtension(names, request.subject.length === 0),
  ];
  const signer = createPrivateKey(request.issuer?.key ?? request.key);
  const signingAlgorithm = algorithmOf(signer);
  const der = signer.export({ type: "pkcs8", format: "der" });
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subjectName ?? subject,
    notBefore: new Date(request.notBefore),
    notAfter: new Date(request.notAfter),
    publicKey,
    signingKey: await crypto.subtle.importKey("pkcs8", der, signingAlgorithm, false, ["sign"]),
    signingAlgorithm,
    extensions: extensions.filter((extension) => extension !== false),
  });
  return `${certificate.toString("pem")}\n`;
}

function algorithmOf(key: KeyObject): { name: string; hash?: string; namedCurve?: string } {
  if (key.asymmetricKeyType === "ed25519") return { name: "Ed25519" };
  if (key.asymmetricKeyType === "rsa") return { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };
  return { name: "ECDSA", hash: "SHA-256", namedCurve: key.export({ format: "jwk" }).crv };
}
