// A cluster for third-party add-ons: real controllers, and stand-ins for the programs that cannot run.
import { readFileSync } from "node:fs";
import { conditionOf } from "../src/api/conditions.ts";
import { objectsAt, stringAt, valueAt } from "../src/api/json.ts";
import { isKind, kinds } from "../src/api/kinds.ts";
import { type KindRef, type KubeObject, refOf } from "../src/api/object.ts";
import { isWorkload, rolloutOf } from "../src/api/readiness.ts";
import { ObjectCache } from "../src/kube/cache.ts";
import { connect, type KubeClient } from "../src/kube/client.ts";
import { hasCode } from "../src/kube/errors.ts";
import { createLogger } from "../src/kube/log.ts";
import { bodyOf } from "../src/release/format/release.ts";
import { buildPlan, kindKey } from "../src/rollout/plan/plan.ts";
import { declaresReady } from "../src/rollout/readiness/definition.ts";
import { type Sandbox, startSandbox } from "../src/sandbox/index.ts";
import { playOperator } from "../src/sandbox/player/operators.ts";
import { playedStatus } from "../src/sandbox/player/statuses.ts";
import { createIfMissing, patchStatus } from "../src/sandbox/player/writes.ts";
import { startControllerManager } from "../test/support/controller-manager.ts";
import type { Releases } from "./arena.ts";
import { type Payload, prepareCluster } from "./prepare.ts";
import { cpuSecondsOf } from "./subject.ts";

export type Cluster = { sandbox: Sandbox; admin: KubeClient; signal: AbortSignal };

const log = createLogger("silent");

function kindsWithReady({ wanted }: Payload): KindRef[] {
  const { providers } = buildPlan(wanted, "Installing");
  const distinct = new Map(wanted.map(({ ref }) => [kindKey(ref), { apiVersion: ref.apiVersion, kind: ref.kind }]));
  return [...distinct].flatMap(([key, kind]) => {
    const crd = providers.get(key)?.manifest;
    return crd && declaresReady(bodyOf(crd), kind) ? [kind] : [];
  });
}

function volumeFor(claim: KubeObject): KubeObject {
  const [accessModes, storageClassName] = ["accessModes", "storageClassName"].map((key) => valueAt(claim, "spec", key));
  const { uid } = claim.metadata;
  const capacity = valueAt(claim, "spec", "resources", "requests");
  const spec = {
    accessModes,
    storageClassName,
    capacity,
    claimRef: { ...refOf(claim), uid },
    hostPath: { path: "/x" },
  };
  return { ...kinds.volume, metadata: { name: `pvc-${uid}` }, spec };
}

/** At once, each pod is started, each claim gets a volume, and each custom resource that can be Ready is. */
async function playPrograms({ admin, signal }: Cluster, release: Payload): Promise<void> {
  const play = (kind: KindRef, act: (live: KubeObject) => Promise<unknown> | undefined): Promise<void> => {
    // An object that has changed or gone meanwhile has another event coming.
    const onChange = (live?: KubeObject): void =>
      void (live && act(live))?.catch((error: unknown) => {
        if (!signal.aborted && !hasCode(error, 404) && !hasCode(error, 409)) console.error(error);
      });
    return new ObjectCache(admin, kind, { log, signal, onChange, notServedPollMs: 200 }).ready;
  };
  await play(kinds.pod, (pod) => {
    const status = playedStatus(pod);
    return status && patchStatus(admin, pod, status);
  });
  await play(kinds.claim, (claim) => createIfMissing(admin, volumeFor(claim)));
  for (const kind of kindsWithReady(release))
    await play(kind, (live) =>
      conditionOf(live, "Ready") ? undefined : playOperator(admin, { object: refOf(live), reason: "ResourceNotReady" }),
    );
}

export async function inCluster<T>({ from, to }: Releases, work: (cluster: Cluster) => Promise<T>): Promise<T> {
  const apiServerArgs = ["--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook"];
  const sandbox = await startSandbox({ apiServerArgs });
  const admin = await connect({ kubeconfig: sandbox.kubeconfig }, "bench");
  const stop = new AbortController();
  const cluster = { sandbox, admin, signal: stop.signal };
  try {
    await prepareCluster(admin, from, to);
    await playPrograms(cluster, from);
    const stopManager = await startControllerManager(admin, sandbox.kubeconfig);
    return await work(cluster).finally(stopManager);
  } finally {
    stop.abort();
    admin.close();
    await sandbox.stop();
  }
}

/** Of the one child of this process that runs `program`. Linux keeps 15 characters of its name. */
export function cpuSecondsOfChild(program: string): number {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").trim().split(" ");
  return cpuSecondsOf(
    Number(children.find((pid) => readFileSync(`/proc/${pid}/comm`, "utf8").trim() === program.slice(0, 15))),
  );
}

const imagesOf = (workload: KubeObject): string =>
  objectsAt(workload, "spec", "template", "spec", "containers")
    .map((container) => stringAt(container, "image"))
    .join();

/** Throws unless every object of the release exists, and each workload has rolled out with the release's images. */
export async function checkArrived({ admin }: Cluster, { wanted, version }: Payload): Promise<void> {
  for (const manifest of wanted) {
    const live = await admin.get(manifest.ref, { metadataOnly: isKind(manifest.ref, kinds.crd) });
    const fail = (problem: string): Error => new Error(`at ${version}, ${manifest.key} ${problem}`);
    if (!live) throw fail("does not exist");
    if (!isWorkload(live)) continue;
    if (imagesOf(live) !== imagesOf(bodyOf(manifest))) throw fail(`runs ${imagesOf(live)}`);
    if (!rolloutOf(live).done) throw fail(rolloutOf(live).message);
  }
}
