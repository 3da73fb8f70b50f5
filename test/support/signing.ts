import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { signRelease } from "../../src/release/signatures/sign.ts";
import type { RegistryOptions } from "../../src/release/registry/options.ts";
import { serve } from "./http.ts";
import { scratchFolder, writeFiles } from "./releases.ts";

/** A key pair of the kind cosign makes, also as files. `sign` signs a release in a registry or a file. */
export function cosignKey() {
  const pair = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const publicKey = pair.publicKey.export({ type: "spki", format: "pem" }).toString();
  const privateKey = pair.privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  const dir = writeFiles(scratchFolder(), Object.entries({ "cosign.pub": publicKey, "cosign.key": privateKey }));
  const sign = (release: string, options?: RegistryOptions) => signRelease(release, pair.privateKey, options);
  return { pair, publicKey, publicKeyFile: join(dir, "cosign.pub"), keyFile: join(dir, "cosign.key"), sign };
}

/** What upstream's signatures say. */
export function atomicClaim(digest: string) {
  const identity = { "docker-reference": "registry.example/release:1" };
  return { critical: { type: "atomic container signature", image: { "docker-manifest-digest": digest }, identity } };
}

/** An OpenPGP key. `sign` makes a signature as upstream's stores hold them, for a digest or of any claim. */
export async function openPgpKey(options: object = {}) {
  const openpgp = await import("openpgp");
  const { privateKey } = await openpgp.generateKey({ userIDs: [{ name: "Releases" }], ...options, format: "object" });
  async function sign(claim: string | object, signing: object = {}) {
    const binary = Buffer.from(JSON.stringify(typeof claim === "string" ? atomicClaim(claim) : claim));
    const message = await openpgp.createMessage({ binary });
    return Buffer.from(await openpgp.sign({ message, signingKeys: privateKey, ...signing, format: "binary" }));
  }
  return { privateKey, publicKey: privateKey.toPublic().armor(), sign };
}

/** A signature store on loopback that lives as long as the test. */
export function serveSignatures(digest: string, signatures: Buffer[], tls?: { key: string; cert: string }) {
  return serve(({ url }, response) => {
    const found = signatures.find((_, index) => url === `/${digest.replace(":", "=")}/signature-${index + 1}`);
    response.writeHead(found ? 200 : 404).end(found);
  }, tls);
}

/** The ConfigMap by which a release says whom it trusts. */
export function verificationConfigMap(keys: Record<string, string>, stores: string[] = []) {
  const annotations = { "release.openshift.io/verification-config-map": "" };
  const data = Object.fromEntries([
    ...Object.entries(keys).map(([name, key]) => [`verifier-public-key-${name}`, key]),
    ...stores.map((url, index) => [`store-${index}`, url]),
  ]);
  const metadata = { namespace: "openshift-config-managed", name: "release-verification", annotations };
  return { apiVersion: "v1", kind: "ConfigMap", metadata, data };
}
