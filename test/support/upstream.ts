import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { clusterOperatorCrd, clusterVersionCrd } from "../../src/api/crds.ts";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { annotated, profileAnnotation } from "./releases.ts";

export const home = "openshift-cluster-version";
export const asUpstream = { fieldManager: "cluster-version-operator" };
export const prometheusUser = "system:serviceaccount:openshift-monitoring:prometheus-k8s";

export const ownedBy = ({ metadata: { name, uid } }: any) => [{ ...kinds.clusterVersion, name, uid, controller: true }];

/** Leaves what upstream would after installing 1.0.0: the objects, with its owner reference, and its history. */
export async function installedByUpstream(admin: KubeClient, image: string, objects: any[]) {
  for (const crd of [clusterVersionCrd(), clusterOperatorCrd()])
    if (!(await admin.get(refOf(crd)))) await admin.create(crd);
  const clusterVersion = { ...kinds.clusterVersion, metadata: { name: "version" }, spec: { clusterID: randomUUID() } };
  await expect.poll(() => admin.apply(clusterVersion)).toBeDefined();
  const ownerReferences = ownedBy(await admin.get(clusterVersionRef));
  for (const object of objects.map((one) => annotated(one, profileAnnotation)))
    if (object.kind !== "Namespace" || !(await admin.get(refOf(object))))
      await admin.create({ ...object, metadata: { ...object.metadata, ownerReferences } }, asUpstream);
  const times = { startedTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T01:00:00Z" };
  const desired = { version: "1.0.0", image };
  const history = [{ ...desired, ...times, state: "Completed", verified: false }];
  const status = { history, desired, observedGeneration: 1, versionHash: "", availableUpdates: [] };
  await admin.patch(clusterVersionRef, { status }, { ...asUpstream, subresource: "status" });
}

/** An addition that upstream tolerates, and that Keelson removes. */
export async function addToleration(admin: KubeClient, workload: any) {
  const { tolerations = [] } = ((await admin.get(refOf(workload))) as any).spec.template.spec;
  const patch = {
    spec: { template: { spec: { tolerations: [...tolerations, { key: "added", operator: "Exists" }] } } },
  };
  return admin.patch(refOf(workload), patch, { fieldManager: "kubectl-edit" });
}

/** A token of a service account in Prometheus's namespace. */
export async function monitoringToken(admin: KubeClient, name = "prometheus-k8s"): Promise<string> {
  const namespace = "openshift-monitoring";
  await admin.apply({ ...kinds.namespace, metadata: { name: namespace } });
  await admin.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name } });
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec: {} };
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  return ((await admin.requests.json("POST", path, { body })) as any).status.token;
}
