import { beforeAll, type TestContext } from "vitest";
import * as z from "zod";
import { ObjectCache } from "../../src/kube/cache.ts";
import { createLogger } from "../../src/kube/log.ts";
import {
  crdFor,
  kinds,
  type Operator,
  type OperatorOptions,
  operatorSpecSchema,
  operatorStatusSchema,
  type Setup,
  startOperator,
} from "../../src/sdk/index.ts";
import { useCluster } from "./cluster.ts";
import { type SeenRequest, startFaultProxy } from "./fault-proxy.ts";

export const configKind = { apiVersion: "test.keelson.dev/v1", kind: "Gadget" };

export const isStatusWrite = ({ method, path }: SeenRequest) => method !== "GET" && path.includes("/clusteroperators");

export function conditionOf(object, type: string) {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

export const available = ({ status }) => status.set("WebAvailable", true);
export const atOnce = { inertia: [{ ms: 0 }] };

/** A cluster with the CRDs that operators need. Each test takes a `site` of its own name from it. */
export function useOperators() {
  const cluster = useCluster();
  beforeAll(async () => {
    const status = operatorStatusSchema.extend({ count: z.int().optional() });
    const gadgets = crdFor({
      group: "test.keelson.dev",
      kind: "Gadget",
      plural: "gadgets",
      spec: operatorSpecSchema,
      status,
    });
    await cluster.sandbox.installCrds([gadgets]);
  });

  async function site(name: string, { onTestFinished }: Pick<TestContext, "onTestFinished">) {
    const ref = { ...kinds.clusterOperator, name };
    const configRef = { ...configKind, name };
    const proxy = await startFaultProxy(cluster.sandbox);
    const watching = new AbortController();
    const history = [];
    const logs = [];
    const onChange = (object) => object && history.push(object);
    await cluster.admin.apply({ ...kinds.namespace, metadata: { name } });
    await new ObjectCache(cluster.admin, ref, { log: cluster.log, signal: watching.signal, onChange }).ready;
    const started = [];
    onTestFinished(async () => {
      watching.abort();
      proxy.setRule();
      await Promise.all(started.map((running) => running.stop()));
      await proxy.close();
    });

    async function start(options: Partial<OperatorOptions>, setup: Setup = () => {}) {
      let operator!: Operator;
      const log = createLogger("info", (line) => logs.push(JSON.parse(line)));
      const defaults = { name, namespace: name, version: "1.0.0", healthAddress: "127.0.0.1:0", log };
      const running = await startOperator({ ...defaults, kubeconfig: proxy.kubeconfig, ...options }, (given) =>
        setup((operator = given)),
      );
      started.push(running);
      async function probe(path: string) {
        const response = await fetch(`${running.healthUrl}${path}`);
        return { code: response.status, text: await response.text() };
      }
      const metric = async (series: string) =>
        Number(
          (await probe("/metrics")).text
            .split("\n")
            .find((line) => line.startsWith(`${series} `))
            ?.slice(series.length),
        );
      return { ...running, operator, probe, metric };
    }

    const read = () => cluster.admin.get(ref);
    return {
      ref,
      configRef,
      proxy,
      logs,
      /** Every state of the ClusterOperator that a watcher has seen. */
      history,
      start,
      read,
      condition: async (type: string) => conditionOf(await read(), type),
      versions: async () => Object.fromEntries((await read())?.status?.versions?.map((v) => [v.name, v.version]) ?? []),
      readConfig: () => cluster.admin.get(configRef),
      configure: (spec = {}) => cluster.admin.apply({ ...configKind, metadata: { name }, spec }),
    };
  }

  return { cluster, site };
}

export function deferred() {
  let resolve!: () => void;
  return { promise: new Promise<void>((given) => (resolve = given)), resolve };
}
