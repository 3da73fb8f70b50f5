import { dirname, join } from "node:path";
import { parseClusterVersion } from "../src/api/cluster-version.ts";
import { clusterVersionRef } from "../src/api/kinds.ts";
import { sleep } from "../src/kube/backoff.ts";
import { connect, type KubeClient } from "../src/kube/client.ts";
import { watchCrds } from "../src/kube/crd-watch.ts";
import { createLogger } from "../src/kube/log.ts";
import { type Sandbox, startSandbox } from "../src/sandbox/index.ts";
import { isCompleted } from "../src/updates/history.ts";
import { type Payload, prepareCluster } from "./prepare.ts";
import { Subject } from "./subject.ts";
import { World } from "./world.ts";

export type Releases = { from: Payload; to: Payload };

/** A fresh API server, prepared for two releases, with one operator to measure on it. */
export type Arena = Releases & {
  sandbox: Sandbox;
  admin: KubeClient;
  world: World;
  subject: Subject;
  /** Seconds until `check` holds. It polls finely at first, and then less often, to leave the server alone. */
  until(check: () => Promise<boolean> | boolean): Promise<number>;
  isAt(payload: Payload): Promise<boolean>;
};

const patienceMs = 20 * 60_000;

export async function inArena<T>(
  releases: Releases,
  command: string[],
  play: (arena: Arena) => Promise<T>,
  { audit = true } = {},
): Promise<T> {
  const sandbox = await startSandbox({ audit });
  const admin = await connect({ kubeconfig: sandbox.kubeconfig }, "bench");
  const stop = new AbortController();
  const subject = new Subject(
    command,
    sandbox.kubeconfigFor("operator"),
    join(dirname(sandbox.kubeconfig), "operator.log"),
  );
  const until: Arena["until"] = async (check) => {
    const began = performance.now();
    while (!(await check())) {
      subject.assertRunning();
      const waited = performance.now() - began;
      if (waited > patienceMs)
        throw new Error(`still waiting after ${patienceMs / 60_000} minutes for ${check.toString()}`);
      await sleep(Math.min(500, 5 + waited / 50));
    }
    return (performance.now() - began) / 1000;
  };
  const isAt = async ({ version }: Payload): Promise<boolean> => {
    const live = await admin.get(clusterVersionRef);
    const head = live && parseClusterVersion(live).status.history?.[0];
    return head?.version === version && isCompleted(head);
  };
  try {
    await prepareCluster(admin, releases.from, releases.to);
    await watchCrds(admin, createLogger("silent"), stop.signal).ready;
    return await play({ ...releases, sandbox, admin, world: new World(admin, stop.signal), subject, until, isAt });
  } finally {
    stop.abort();
    await subject.stop("SIGKILL");
    admin.close();
    await sandbox.stop();
  }
}
