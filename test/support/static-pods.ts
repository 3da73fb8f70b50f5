import { beforeAll, type TestContext } from "vitest";
import { ObjectCache } from "../../src/kube/cache.ts";
import { createLogger } from "../../src/kube/log.ts";
import { kinds, manageStaticPod, startOperator, type StaticPodOptions } from "../../src/sdk/index.ts";
import { useCluster } from "./cluster.ts";
import { installExample } from "./examples.ts";
import { startFaultProxy } from "./fault-proxy.ts";

export const greeterKind = { apiVersion: "examples.keelson.dev/v1", kind: "Greeter" };

/** A cluster with the CRDs and the roles of the greeter example. */
export function useGreeterCluster() {
  const cluster = useCluster();
  beforeAll(() => installExample(cluster, "greeter-operator"));
  return cluster;
}

const spec = { containers: [{ name: "web", image: "localhost/web" }] };

/**
 * One test's namespace, config resource and nodes `<name>-1` and so on, all called `name`. The nodes are held until a
 * test lets one act, and `endInstaller` and `mirror` write the states in between, at which played nodes do not stop.
 */
export async function createSite(
  cluster: ReturnType<typeof useCluster>,
  name: string,
  context: TestContext,
  nodeCount = 3,
) {
  const { admin } = cluster;
  const { expect } = context;
  const namespace = name;
  const configRef = { ...greeterKind, name };
  const podRef = (pod: string) => ({ ...kinds.pod, namespace, name: pod });
  const setStatus = (ref, status) => admin.patch(ref, { status }, { subresource: "status" });
  const status = async () => configs.get({ name })?.status ?? {};
  const configure = (given = {}) => admin.apply({ ...greeterKind, metadata: { name }, spec: given });
  const setInput = (value: string) =>
    admin.apply({ ...kinds.configMap, metadata: { namespace, name: "conf" }, data: { value } });
  const names = async (kind, labelSelector?: string) =>
    (await admin.list({ ...kind, namespace, labelSelector })).items.map(({ metadata }) => metadata.name);

  const nodes = await cluster.sandbox.playNodes([], { labels: { site: name } });
  async function addNode(index: number) {
    await nodes.add(`${name}-${index}`);
    nodes.hold(`${name}-${index}`);
  }

  await admin.apply({ ...kinds.namespace, metadata: { name } });
  await admin.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name: "installer-sa" } });
  for (let index = 1; index <= nodeCount; index++) await addNode(index);
  await Promise.all([configure(), setInput("first")]);

  const proxy = await startFaultProxy(cluster.sandbox);
  const [watching, running, logs] = [new AbortController(), [], []];
  /** Every installer pod that was ever made, in order, without the prefixes: `2-1` for revision 2 on node 1. */
  const installers: string[] = [];
  const onChange = (pod, previous) =>
    previous || installers.push(pod.metadata.name.replace("installer-", "").replace(`${name}-`, ""));
  const selection = { ...kinds.pod, namespace, labelSelector: "app=installer" };
  // Tests poll these and not the API server, which would spend most of its time on them.
  const options = { log: cluster.log, signal: watching.signal };
  const installerPods = new ObjectCache(admin, selection, { ...options, onChange });
  const configs = new ObjectCache(admin, configRef, options);
  await Promise.all([installerPods.ready, configs.ready]);
  context.onTestFinished(async () => {
    watching.abort();
    proxy.setRule();
    await Promise.all(running.map((operator) => operator.stop()));
    await Promise.all([proxy.close(), nodes.stop()]);
  });

  async function start(more: Partial<StaticPodOptions> = {}, version = "1.0.0") {
    const log = createLogger("debug", (line) => logs.push(JSON.parse(line)));
    const base = { name: "web", image: "localhost/operator", pod: () => ({ spec }), configMaps: ["conf"] };
    const operator = await startOperator(
      { name, namespace, version, config: configRef, kubeconfig: proxy.kubeconfig, healthAddress: "off", log },
      (given) => manageStaticPod(given, { ...base, nodeSelectors: [`site=${name}`], ...more }),
    );
    running.push(operator);
    return operator;
  }

  async function installerOn(index: number, revision: number) {
    const ref = podRef(`installer-${revision}-${name}-${index}`);
    await expect.poll(() => installerPods.get(ref), { message: ref.name }).toBeDefined();
    return ref;
  }

  /** Lets a node act on the installer of a revision, until its entry in the status has these fields. */
  async function play(index: number, revision: number, fields: object) {
    const nodeName = `${name}-${index}`;
    await installerOn(index, revision);
    nodes.release(nodeName);
    const entry = expect.objectContaining({ nodeName, ...fields });
    await expect.poll(async () => (await status()).nodeStatuses).toContainEqual(entry);
    nodes.hold(nodeName);
  }

  async function mirror(index: number, revision: number, ready: boolean) {
    const nodeName = `${name}-${index}`;
    const ref = podRef(`web-${nodeName}`);
    await admin.delete(ref, { gracePeriodSeconds: 0 });
    const marks = {
      labels: { revision: String(revision) },
      annotations: { "kubernetes.io/config.mirror": "x" },
    };
    await admin.create({
      ...kinds.pod,
      metadata: { namespace, name: ref.name, ...marks },
      spec: { ...spec, nodeName },
    });
    await setStatus(ref, { phase: "Running", conditions: [{ type: "Ready", status: ready ? "True" : "False" }] });
  }

  /** The entries as `<current>` or `<current>><target>`, such as `2 1>2 1`. */
  const progress = async (stored = configs.get({ name })) =>
    stored?.status?.nodeStatuses
      ?.map((each) => `${each.currentRevision ?? 0}${each.targetRevision ? `>${each.targetRevision}` : ""}`)
      .join(" ");

  return {
    configRef,
    proxy,
    logs,
    installers,
    start,
    status,
    configure,
    setInput,
    addNode,
    endInstaller: async (index: number, revision: number) =>
      setStatus(await installerOn(index, revision), { phase: "Succeeded" }),
    failInstaller(index: number, revision: number, message?: string) {
      nodes.failInstall(`${name}-${index}`, message);
      return play(index, revision, { lastFailedRevision: revision });
    },
    mirror,
    nodes,
    names,
    progress,
    get: (kind, object: string) => admin.get({ ...kind, namespace, name: object }),
    condition: (type: string) => async () => (await status()).conditions?.find((each) => each.type === type),
    latest: async () => (await status()).latestAvailableRevision,
    revisions: async () =>
      (await names(kinds.configMap)).flatMap((each) => /^revision-status-(\d+)/.exec(each)?.[1] ?? []).join(" "),
    /** Plays these nodes, in this order, through a rollout that goes well. */
    async rollOut(revision: number, ...order: number[]) {
      for (const index of order) await play(index, revision, { currentRevision: revision });
    },
    /** Resolves when the operator has been through everything that happened so far, so that a test can assert inaction. */
    async settled() {
      for (const logLevel of ["Debug", "Normal"]) {
        const { metadata } = await admin.patch(configRef, { spec: { logLevel } });
        await expect.poll(async () => (await status()).observedGeneration).toBe(metadata.generation);
      }
    },
    async recreateConfig() {
      await admin.delete(configRef);
      const { metadata } = await configure();
      await expect.poll(() => configs.get({ name })?.metadata.uid).toBe(metadata.uid);
    },
  };
}
