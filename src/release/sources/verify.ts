import type { ClusterVersionSpec } from "../../api/cluster-version.ts";
import { stringAt } from "../../api/json.ts";
import { objectKey } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { bodyOf, type Manifest } from "../format/release.ts";
import { parseTrustedKey, trustOfRelease } from "../signatures/trust.ts";
import { type Verified, type VerifyOptions, verifyRelease } from "../signatures/verify.ts";
import type { Access } from "./access.ts";
import { signatureSelections, openShiftConfigRef } from "./locations.ts";
import { listIfServed } from "./served.ts";

export type Verification = Access & {
  client: KubeClient;
  namespace: string;
  /** The manifests of the running release, which may name the keys that must sign the next. */
  running: readonly Manifest[];
  stores: ClusterVersionSpec["signatureStores"];
  file?: VerifyOptions["file"];
};

/** Accepts a signature by any key that the administrator gave, or by all of those that the running release names. */
export async function verifyInCluster(image: string, verification: Verification): Promise<Verified> {
  const { client, namespace, registry, keys, running, stores, file } = verification;
  const candidates = running.filter((manifest) => manifest.ref.kind === "ConfigMap" && !manifest.delete);
  const [inherited, given, configMaps, signatureStores] = await Promise.all([
    trustOfRelease(candidates.map(bodyOf)),
    Promise.all(Object.entries(keys).map(([name, text]) => parseTrustedKey(text, name))),
    Promise.all(signatureSelections(namespace).map((selection) => listIfServed(client, selection))),
    stores && Promise.all(stores.map(async ({ url, ca }) => ({ url, ca: await readStoreCa(client, ca?.name) }))),
  ]);
  const trusted = [...given.map((key) => ({ keys: [key] })), ...(inherited ? [inherited] : [])];
  return verifyRelease(image, { ...registry, trusted, configMaps: configMaps.flat(), signatureStores, file });
}

async function readStoreCa(client: KubeClient, name: string | undefined): Promise<string | undefined> {
  if (!name) return undefined;
  const pem = stringAt(await client.get(openShiftConfigRef(name)), "data", "ca.crt");
  if (!pem) throw new Error(`a signature store's CA is missing: ${objectKey(openShiftConfigRef(name))} has no ca.crt`);
  return pem;
}
