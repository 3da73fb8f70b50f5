import { KeyObject } from "node:crypto";
// This loads @peculiar/x509 with the stub that it needs.
import "../../src/desired/values/x509.ts";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** A root, an intermediate, and a certificate for loopback and `name` whose `cert` ends with the intermediate. */
export async function certificateChain(name = "localhost") {
  const x509 = await import("@peculiar/x509");
  async function issue(subject: string, extensions: any[], issuer?: any, earlier?: { keys: any; notAfter: Date }) {
    const keys = earlier?.keys ?? (await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]));
    const certificate = await x509.X509CertificateGenerator.create({
      subject,
      issuer: issuer?.subject ?? subject,
      notBefore: new Date(Date.now() - 86_400_000),
      notAfter: earlier?.notAfter,
      publicKey: keys.publicKey,
      signingKey: (issuer?.keys ?? keys).privateKey,
      signingAlgorithm: algorithm,
      extensions,
    });
    return { subject, keys, pem: `${certificate.toString("pem")}\n` };
  }
  const authority = [new x509.BasicConstraintsExtension(true, undefined, true)];
  const names = new x509.SubjectAlternativeNameExtension([
    { type: "dns", value: name },
    { type: "ip", value: "127.0.0.1" },
  ]);
  const root = await issue("CN=root", authority);
  const intermediate = await issue("CN=intermediate", authority, root);
  const notAfter = new Date(Date.now() - 60_000);
  const expired = await issue(intermediate.subject, authority, root, { keys: intermediate.keys, notAfter });
  const leaf = await issue("CN=server", [names], intermediate);
  const key = KeyObject.from(leaf.keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return {
    root: root.pem,
    intermediate: intermediate.pem,
    expiredIntermediate: expired.pem,
    leaf: leaf.pem,
    cert: leaf.pem + intermediate.pem,
    key,
  };
}
