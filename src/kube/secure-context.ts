// Building a TLS context takes about as long as a handshake, and with the machine's roots far longer.
import { createSecureContext, type SecureContext } from "node:tls";
import type { TlsIdentity } from "./identity.ts";
import { defaultRoots, trusting } from "./trust.ts";

const contexts = new WeakMap<TlsIdentity, SecureContext>();
/** Short, so that a change to the machine's roots is noticed. */
const shareMs = 10_000;
let shared: { context: SecureContext; until: number; sources: string } | undefined;

/** Throws if the client certificate and key cannot be used. */
export function secureContextOf(identity: TlsIdentity): SecureContext {
  const { ca, cert, key, rejectUnauthorized } = identity;
  const usesRoots = !ca && rejectUnauthorized !== false;
  const build = (): SecureContext =>
    createSecureContext({ ...trusting(usesRoots ? defaultRoots() : [ca ?? ""]), cert, key });
  if (usesRoots && !cert) {
    const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
    const sources = JSON.stringify([SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS]);
    if (shared?.sources !== sources || performance.now() > shared.until)
      shared = { context: build(), until: performance.now() + shareMs, sources };
    return shared.context;
  }
  const context = contexts.get(identity) ?? build();
  contexts.set(identity, context);
  return context;
}
