// Building a TLS context takes about as long as a handshake, and with the machine's roots far longer.
import { X509Certificate } from "node:crypto";
import { createSecureContext, type SecureContext } from "node:tls";
import type { TlsIdentity } from "./identity.ts";
import { defaultRoots, trusting } from "./trust.ts";

/** Clusters behind one gateway have the same CA and login, as do the contexts of one cluster. Oldest first. */
const recent = new Map<string, { context: SecureContext; until: number }>();
const maxRecent = 128;
/** Short, so that a change to the machine's roots is noticed. */
const shareMs = 10_000;

/** Throws if the CA, or the client certificate and key, cannot be used. */
export function secureContextOf(identity: TlsIdentity): SecureContext {
  const { ca, cert, key, rejectUnauthorized } = identity;
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const roots = ca === undefined && rejectUnauthorized !== false && [SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS];
  const id = JSON.stringify([ca, cert, key, roots]);
  for (const [other, { until }] of recent) {
    if (until > performance.now() && recent.size < maxRecent) break;
    recent.delete(other);
  }
  const known = recent.get(id);
  if (known) return known.context;

  const trusted = trusting(roots ? defaultRoots() : [ca ?? ""]);
  // The handshake would ignore these mistakes, or report them as an unreachable server.
  if (ca !== undefined && !trusted.ca.some((pem) => unlessInvalid(() => new X509Certificate(pem))))
    throw new Error("the certificate authority is not a PEM certificate");
  const context = unlessInvalid(() => createSecureContext({ ...trusted, cert, key }));
  if (!context) throw new Error("the client certificate and key are not in PEM, or do not belong together");
  recent.set(id, { context, until: performance.now() + shareMs });
  return context;
}

function unlessInvalid<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
