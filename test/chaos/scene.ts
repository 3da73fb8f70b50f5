import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import type { Rule } from "../support/fault-proxy.ts";
import { Cast } from "./cast.ts";
import { catalogueOf, oldVersion, releaseOf } from "./catalogue.ts";
import type { Dice } from "./dice.ts";
import { Fleet } from "./fleet.ts";
import type { Journal } from "./invariants.ts";
import { insist, type Rig, until } from "./rig.ts";
import { stampSending } from "./trail.ts";

export type Scene = ReturnType<typeof sceneOf>;
/** Does its harm, and resolves when it has ended. */
export type Fault = (scene: Scene, dice: Dice) => Promise<unknown>;

/** Everything that the story and the faults of one seed act on. */
export function sceneOf(rig: Rig, seed: number) {
  const { admin, proxy, get } = rig;
  const catalogue = catalogueOf(seed);
  const journal: Journal = {
    opened: {},
    installedAt: Infinity,
    calmAt: Infinity,
    disturbed: new Set([catalogue.canary]),
    holdUps: [],
    fights: [],
    logHasGaps: false,
    recordsLost: false,
    storeDeleted: false,
  };
  const { kind, namespace, name } = catalogue.overridden.ref;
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
  const diary: string[] = [];
  let turn: Promise<unknown> = Promise.resolve();

  return {
    rig,
    catalogue,
    journal,
    /** Of ClusterVersion, as its administrator wants it. */
    spec,
    rules,
    diary,
    fleet: new Fleet(rig, `seed-${seed}`, releaseOf(catalogue, oldVersion)),
    cast: new Cast(rig, catalogue),
    note: (text: string) => void diary.push(`${new Date().toISOString()} ${text}`),
    /** For whatever edits or deletes ReleaseState: an administrator does one thing at a time. */
    inTurn: (work: () => Promise<unknown>) => (turn = turn.then(work)),
    /** Resolves when the proxy holds no request back. */
    drained: () => Promise.all(held),
    applySpec: () =>
      insist("ClusterVersion", () => admin.apply({ ...kinds.clusterVersion, metadata: { name: "version" }, spec })),
    killCanary: () => insist("the canary's deletion", () => admin.delete(catalogue.canary.ref)),
    canaryBack: () => until("the canary's repair", () => get(catalogue.canary.ref)),
    /** Does for a namespace that is being deleted what the absent controller would. */
    async finishNamespace(name: string) {
      const live = await get({ ...kinds.namespace, name });
      if (!live?.metadata.deletionTimestamp) return;
      const inside = catalogue.entries.filter(({ ref }) => ref.namespace === name);
      for (const { ref } of inside) await admin.delete(ref);
      const finished = await admin.replace({ ...live, spec: { finalizers: [] } }, { subresource: "finalize" });
      await admin.delete(refOf(finished), { uid: live.metadata.uid });
    },
  };
}
