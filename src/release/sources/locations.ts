// The objects that configure pulls and signature checks. OpenShift's are read on any cluster that has them.
import { stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import type { Selection } from "../../kube/client.ts";
import type { NetworkOptions } from "../http/request.ts";
import { signatureConfigMaps } from "../signatures/config-maps.ts";
import { configRef, configuredCa, pullSecretRef } from "./config.ts";

const openShiftConfigMaps = { ...kinds.configMap, namespace: "openshift-config" };
export const openShiftConfigRef = (name: string): ObjectRef => ({ ...openShiftConfigMaps, name });

/** The first includes the CA that Proxy's `trustedCA` names. The second is the installer's `additionalTrustBundle`. */
const trustedCaRef: ObjectRef = {
  ...kinds.configMap,
  namespace: signatureConfigMaps.namespace,
  name: "trusted-ca-bundle",
};
export const caBundleRefs = [trustedCaRef, openShiftConfigRef("user-ca-bundle")];
export const mirrorSets: Selection = { apiVersion: "config.openshift.io/v1", kind: "ImageDigestMirrorSet" };
export const sourcePolicies: Selection = {
  apiVersion: "operator.openshift.io/v1alpha1",
  kind: "ImageContentSourcePolicy",
};
export const imageConfigRef: ObjectRef = { apiVersion: "config.openshift.io/v1", kind: "Image", name: "cluster" };

export function pullSecretRefs(namespace: string): ObjectRef[] {
  return [pullSecretRef(namespace), { ...kinds.secret, namespace: "openshift-config", name: "pull-secret" }];
}

export function signatureSelections(ownNamespace: string): Selection[] {
  return [signatureConfigMaps.namespace, ownNamespace].map((namespace) => ({
    ...kinds.configMap,
    namespace,
    labelSelector: signatureConfigMaps.label,
  }));
}

export function allLocations(namespace: string): Selection[] {
  return [
    configRef(namespace),
    trustedCaRef,
    // All of them, since Image `cluster` and the signature stores may name any.
    openShiftConfigMaps,
    mirrorSets,
    sourcePolicies,
    imageConfigRef,
    ...pullSecretRefs(namespace),
    ...signatureSelections(namespace),
  ];
}

type NetworkObjects = Record<"proxy" | "config", KubeObject | undefined> & { caBundles: (KubeObject | undefined)[] };

/** Where the cluster names no proxy, the environment's is used. */
export function networkOf({ proxy, caBundles, config }: NetworkObjects, givenCa: string | undefined): NetworkOptions {
  const [httpProxy, httpsProxy, noProxy] = ["httpProxy", "httpsProxy", "noProxy"].map((field) =>
    stringAt(proxy, "status", field),
  );
  const bundled = caBundles.map((bundle) => stringAt(bundle, "data", "ca-bundle.crt"));
  const authorities = [givenCa, configuredCa(config), ...bundled];
  return {
    proxy: httpProxy || httpsProxy ? { httpProxy, httpsProxy, noProxy } : undefined,
    ca: authorities.filter(Boolean).join("\n") || undefined,
  };
}
