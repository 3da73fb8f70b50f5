import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import type { Rule } from "../support/fault-proxy.ts";
import { FakeControllers } from "./fake-controllers.ts";
import { fixtureOf, oldVersion, releaseOf } from "./releases.ts";
import type { Random } from "./random.ts";
import { OperatorProcesses } from "./operator-processes.ts";
import type { Journal } from "./invariants.ts";
import { retryRequest, type Environment, until } from "./environment.ts";
import { stampSending } from "./writes.ts";

export type Context = ReturnType<typeof createContext>;
/** Injects a fault, and resolves when the fault has ended. */
export type Fault = (context: Context, random: Random) => Promise<unknown>;

/** Everything that the scenario and the faults of one seed act on. */
export function createContext(environment: Environment, seed: number) {
  const { admin, proxy, get } = environment;
  const fixture = fixtureOf(seed);
  const journal: Journal = {
    opened: {},
    installedAt: Infinity,
    convergedAt: Infinity,
    disturbed: new Set([fixture.canary]),
    stalls: [],
    contests: [],
    logHasGaps: false,
    recordsLost: false,
    storeDeleted: false,
  };
  const { kind, namespace, name } = fixture.overridden.ref;
  const spec: any = { clusterID: randomUUID(), overrides: [{ group: "", kind, namespace, name, unmanaged: true }] };
  const rules = new Set<Rule>();
  const held = new Set<Promise<unknown>>();
  proxy.setRule(async (request) => {
    stampSending(request.headers);
    for (const rule of rules) {
      const fault = await rule(request);
      if (fault && "delayMs" in fault) held.add(sleep(fault.delayMs));
      if (fault) return fault;
    }
    return undefined;
  });
  const faultLog: string[] = [];
  const rolledBack = { promise: Promise.resolve(), resolve: () => {} };
  rolledBack.promise = new Promise((resolve) => (rolledBack.resolve = resolve));
  let turn: Promise<unknown> = Promise.resolve();

  return {
    environment,
    fixture,
    journal,
    /** ClusterVersion's spec, as the administrator has set it. */
    spec,
    rules,
    faultLog,
    /** Settled when the rollback has completed, or has been given up. */
    rolledBack,
    processes: new OperatorProcesses(environment, `seed-${seed}`, releaseOf(fixture, oldVersion)),
    controllers: new FakeControllers(environment, fixture),
    note: (text: string) => void faultLog.push(`${new Date().toISOString()} ${text}`),
    /** For whatever edits or deletes ReleaseState: an administrator does one thing at a time. */
    inTurn: (work: () => Promise<unknown>) => (turn = turn.then(work)),
    /** Resolves when the proxy holds no request back. */
    drained: () => Promise.all(held),
    applySpec: () =>
      retryRequest("ClusterVersion", () =>
        admin.apply({ ...kinds.clusterVersion, metadata: { name: "version" }, spec }),
      ),
    killCanary: () => retryRequest("the canary's deletion", () => admin.delete(fixture.canary.ref)),
    canaryBack: () => until("the canary's repair", () => get(fixture.canary.ref)),
    /** Does for a namespace that is being deleted what the absent controller would. */
    async finishNamespace(name: string) {
      const live = await get({ ...kinds.namespace, name });
      if (!live?.metadata.deletionTimestamp) return;
      const inside = fixture.entries.filter(({ ref }) => ref.namespace === name);
      for (const { ref } of inside) await admin.delete(ref);
      const finished = await admin.replace({ ...live, spec: { finalizers: [] } }, { subresource: "finalize" });
      await admin.delete(refOf(finished), { uid: live.metadata.uid });
    },
  };
}
