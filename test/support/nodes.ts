import { afterAll, beforeAll, vi } from "vitest";
import { policyBindingKind } from "../../src/api/admission.ts";
import { clusterOperatorCrd, clusterVersionCrd, releaseStateCrd } from "../../src/api/crds.ts";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { connect, type KubeClient } from "../../src/kube/client.ts";
import { pushKeelsonImage } from "./image.ts";

function required(name: string, what: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`the node tests need ${name}: ${what}`);
  return value;
}

const rbac = (kind: string) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind });
/**
 * What the tests create, in the order of its removal. An operator restores what is deleted for as long as it can, so it
 * first loses its rights and then its pod.
 */
const removalOrder = [
  rbac("ClusterRoleBinding"),
  kinds.validatingWebhooks,
  kinds.mutatingWebhooks,
  policyBindingKind,
  { ...kinds.validatingWebhooks, kind: "ValidatingAdmissionPolicy" },
  kinds.namespace,
  rbac("ClusterRole"),
  { ...kinds.pod, namespace: "default" },
  { ...kinds.configMap, namespace: "default" },
  kinds.clusterVersion,
  kinds.releaseState,
  kinds.clusterOperator,
  kinds.crd,
];
/** These stay, since the garbage collector takes up to a minute to follow a kind that is removed and added again. */
const keptCrds = [clusterVersionCrd, clusterOperatorCrd, releaseStateCrd].map((make) => make().metadata.name);

async function objectsOf(admin: KubeClient, selection: any) {
  if (!(await admin.discovery.resolve(selection))) return [];
  return (await admin.list(selection, { metadataOnly: true })).items;
}

/** Returns a function that deletes whatever is created from now on, and waits until it has gone. */
async function recordCluster(admin: KubeClient): Promise<() => Promise<void>> {
  const existing = await Promise.all(removalOrder.map((selection) => objectsOf(admin, selection)));
  const uids = new Set(existing.flat().map(({ metadata }) => metadata.uid));
  async function deleteNew(selection: any): Promise<boolean> {
    const added = (await objectsOf(admin, selection)).filter(
      ({ metadata }) => !uids.has(metadata.uid) && !keptCrds.includes(metadata.name),
    );
    for (const object of added) if (!object.metadata.deletionTimestamp) await admin.delete(refOf(object));
    return added.length === 0;
  }
  return async () => {
    for (const { apiVersion } of [kinds.clusterVersion, kinds.releaseState]) await admin.discovery.refresh(apiVersion);
    for (const selection of removalOrder)
      await vi.waitUntil(() => deleteNew(selection), { timeout: 240_000, interval: 250 });
  };
}

/**
 * The cluster of `KUBECONFIG`, with Keelson's image pushed to `REGISTRY`. Read its fields inside tests and hooks. What
 * the file creates is gone before the next file starts.
 */
export function useNodes() {
  const cluster = {
    kubeconfig: "",
    registry: "",
    /** Keelson and the examples, by digest. */
    image: "",
    admin: undefined as unknown as KubeClient,
  };
  let cleanUp: (() => Promise<void>) | undefined;
  beforeAll(async () => {
    cluster.kubeconfig = required("KUBECONFIG", "an administrator's, for a throwaway cluster with real kubelets");
    cluster.registry = required("REGISTRY", "host:port of a registry that the nodes can pull from, holding node:1");
    cluster.admin = await connect({}, "someone-else");
    cleanUp = await recordCluster(cluster.admin);
    cluster.image = await pushKeelsonImage(cluster.registry);
  });
  afterAll(async () => {
    await cleanUp?.();
    cluster.admin?.close();
  });
  return cluster;
}
