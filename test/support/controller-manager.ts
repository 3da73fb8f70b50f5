import { tmpdir } from "node:os";
import { join } from "node:path";
import { kinds } from "../../src/api/kinds.ts";
import { sleep } from "../../src/kube/backoff.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { createWorkspace } from "../../src/sandbox/workspace.ts";

/** Starts the kube-controller-manager of the PATH, for a cluster with one node. Returns a function that ends it. */
export async function startControllerManager(admin: KubeClient, kubeconfig: string): Promise<() => Promise<void>> {
  await admin.create({ ...kinds.node, metadata: { name: "node", labels: { "kubernetes.io/os": "linux" } } });
  await admin.patch({ ...kinds.node, name: "node" }, { spec: { taints: null } });
  const workspace = createWorkspace(join(tmpdir(), "keelson-controllers-"));
  const flags = [
    `--kubeconfig=${kubeconfig}`,
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=500",
    "--kube-api-burst=500",
    "--pvclaimbinder-sync-period=1s",
    `--flex-volume-plugin-dir=${workspace.dir}`,
    // No kubelet reports for the one node.
    "--controllers=*,-node-lifecycle-controller,-pod-garbage-collector-controller",
  ];
  let exit: string | undefined;
  void workspace
    .run("kube-controller-manager", flags, { PATH: process.env.PATH })
    .ended.then(({ how }) => (exit = how));
  try {
    while (!(await admin.get({ apiVersion: "v1", kind: "ServiceAccount", namespace: "default", name: "default" }))) {
      if (exit) throw new Error(`kube-controller-manager ${exit}; is it on the PATH?`);
      await sleep(50);
    }
  } catch (error) {
    await workspace.close();
    throw error;
  }
  return () => workspace.close();
}
