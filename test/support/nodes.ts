import { afterAll, beforeAll } from "vitest";
import { connect, type KubeClient } from "../../src/kube/client.ts";
import { pushKeelsonImage } from "./image.ts";

function required(name: string, what: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`the node tests need ${name}: ${what}`);
  return value;
}

/** The cluster of `KUBECONFIG`, with Keelson's image pushed to `REGISTRY`. Read its fields inside tests and hooks. */
export function useNodes() {
  const cluster = {
    kubeconfig: "",
    registry: "",
    /** Keelson and the examples, by digest. */
    image: "",
    admin: undefined as unknown as KubeClient,
  };
  beforeAll(async () => {
    cluster.kubeconfig = required("KUBECONFIG", "an administrator's, for a throwaway cluster with real kubelets");
    cluster.registry = required("REGISTRY", "host:port of a registry that the nodes can pull from, holding node:1");
    cluster.admin = await connect({}, "someone-else");
    cluster.image = await pushKeelsonImage(cluster.registry);
  });
  afterAll(() => cluster.admin?.close());
  return cluster;
}
