// Questions about certificates in PEM. Of a bundle, they concern the first certificate.
import { createPrivateKey, X509Certificate } from "node:crypto";

export const certificatesIn = (pem: string): string[] =>
  pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)?.map((one) => `${one}\n`) ?? [];

export function isCertificate(pem: string): boolean {
  try {
    return certificatesIn(pem).map((one) => new X509Certificate(one)).length > 0;
  } catch {
    return false;
  }
}

export const expiryOf = (pem: string): number => Date.parse(new X509Certificate(pem).validTo);
export const subjectOf = (pem: string): string => new X509Certificate(pem).subject;
export const hasKey = (pem: string, key: string): boolean =>
  new X509Certificate(pem).checkPrivateKey(createPrivateKey(key));

/** When a third of its lifetime is left. */
export function renewalOf(pem: string): number {
  const lifetime = expiryOf(pem) - Date.parse(new X509Certificate(pem).validFrom);
  return Math.round(expiryOf(pem) - lifetime / 3);
}

export function isSignedBy(pem: string, bundle: string): boolean {
  const certificate = new X509Certificate(pem);
  const issuers = certificatesIn(bundle).map((one) => new X509Certificate(one));
  return issuers.some(({ subject, publicKey }) => subject === certificate.issuer && certificate.verify(publicKey));
}

/** For each name and address, whether the certificate has it. */
export function hasNames(pem: string, names: { dnsNames: string[]; ipAddresses: string[] }): boolean[] {
  const certificate = new X509Certificate(pem);
  const listed = certificate.subjectAltName?.split(", ") ?? [];
  return [
    ...names.dnsNames.map((name) => listed.includes(`DNS:${name}`)),
    ...names.ipAddresses.map((address) => certificate.checkIP(address) !== undefined),
  ];
}

/** Whether `before` is only certificates, each of which has expired or has one for the same key in `after`. */
export function supersedes(after: string, before: string, now: number): boolean {
  const earlier = certificatesIn(before);
  if (!isCertificate(before) || !isCertificate(after) || earlier.join("").trim() !== before.trim()) return false;
  const keys = certificatesIn(after).map((one) => new X509Certificate(one).publicKey);
  return earlier.every(
    (one) => expiryOf(one) <= now || keys.some((key) => key.equals(new X509Certificate(one).publicKey)),
  );
}
