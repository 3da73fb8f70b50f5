// Which servers are trusted, by the rules of Go programs such as kubectl and crane.
import { X509Certificate } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { delimiter, join } from "node:path";
import { checkServerIdentity, type PeerCertificate, rootCertificates } from "node:tls";

const systemFile = "/etc/ssl/cert.pem";
const systemFolders = ["/etc/ssl/certs", "/etc/pki/tls/certs"];
const pemBlock = /-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----/g;

/** Trusts each certificate in `bundles`. OpenSSL would otherwise trust only a chain that ends in a self-signed one. */
export function trusting(bundles: string[]): { ca: string[]; allowPartialTrustChain: true } {
  const bodies = bundles.flatMap((text) =>
    [...text.matchAll(pemBlock)].map(([, body = ""]) => body.replace(/\s/g, "")),
  );
  // One entry each, because Node ignores the rest of a bundle after a certificate that it cannot read.
  const ca = [...new Set(bodies)].map((body) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`);
  return { ca: ca.filter((pem) => ca.length === 1 || !isOutdatedIntermediate(pem)), allowPartialTrustChain: true };
}

/** Node's roots, the machine's, and those that the environment names. As in Go, a missing file is not an error. */
export function defaultRoots(env: NodeJS.ProcessEnv = process.env): string[] {
  const folders = env.SSL_CERT_DIR ? env.SSL_CERT_DIR.split(delimiter) : systemFolders;
  const inFolders = folders.flatMap((folder) => orNone(() => readdirSync(folder).map((name) => join(folder, name))));
  const files = [env.SSL_CERT_FILE || systemFile, env.NODE_EXTRA_CA_CERTS || [], inFolders].flat();
  return [...rootCertificates, ...files.flatMap((file) => orNone(() => [readFileSync(file, "latin1")]))];
}

/** Some builds of Node.js 22 and 24 never match an IPv6 address, so OpenSSL is asked first. */
export function checkServerName(host: string, certificate: PeerCertificate): Error | undefined {
  if (isIPv6(host) && new X509Certificate(certificate.raw).checkIP(host)) return undefined;
  return checkServerIdentity(host, certificate);
}

/** OpenSSL would prefer it to a renewed one that the server sends, and would then try no other chain. */
function isOutdatedIntermediate(pem: string): boolean {
  try {
    const { ca, subject, issuer, validFrom, validTo } = new X509Certificate(pem);
    return ca && subject !== issuer && !(Date.parse(validFrom) <= Date.now() && Date.now() <= Date.parse(validTo));
  } catch {
    return false;
  }
}

function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
