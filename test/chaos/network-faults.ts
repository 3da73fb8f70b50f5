import { setTimeout as sleep } from "node:timers/promises";
import { startSecondApiServer } from "../support/control-plane.ts";
import type { Fault as Answer, Rule, SeenRequest } from "../support/fault-proxy.ts";
import { type Dice, diceOf } from "./dice.ts";
import { until } from "./rig.ts";
import type { Fault, Scene } from "./scene.ts";

const isWrite = ({ method }: SeenRequest) => method !== "GET";

/** For a few seconds, a share of the requests gets `answer`. The lease is mostly spared, or little else would happen. */
function spell(answer: (dice: Dice) => Answer, affects: (request: SeenRequest) => boolean = () => true): Fault {
  return async ({ rules, drained }, dice) => {
    const [share, sparesLease] = [dice.pick([0.2, 0.5, 1]), dice.chance(0.8)];
    const each = diceOf(String(dice.between(0, 1e9)));
    const rule: Rule = (request) =>
      affects(request) && !(sparesLease && request.path.includes("/leases")) && each.chance(share)
        ? answer(each)
        : undefined;
    rules.add(rule);
    await sleep(dice.between(1000, 4000));
    rules.delete(rule);
    await drained();
  };
}

const cut: Fault = async ({ rig }, dice) => {
  for (let cuts = dice.between(1, 4); cuts > 0; cuts--) {
    rig.proxy.cutConnections();
    await sleep(dice.between(50, 800));
  }
};

const stall: Fault = async ({ rig, journal }, dice) => {
  const from = Date.now();
  rig.proxy.stall();
  await sleep(dice.between(500, 4500));
  rig.proxy.resume();
  journal.holdUps.push({ from, to: Date.now() });
};

/** Requests go on while the watches hear nothing. */
const stallWatches: Fault = async ({ rig, rules }, dice) => {
  const over = sleep(dice.between(1000, 4000));
  const rule: Rule = ({ isWatch }) => (isWatch ? over : undefined);
  rules.add(rule);
  rig.proxy.cutConnections();
  await over;
  rules.delete(rule);
};

/** The canary is deleted unseen, and has to come back although nothing ends the fault for the watches that have it. */
async function expectRepairUnseen(scene: Scene): Promise<void> {
  await scene.killCanary();
  await scene.canaryBack();
}

/** The streams stay open, and tell nothing more. */
const silentWatches: Fault = async (scene) => {
  await scene.canaryBack();
  const release = scene.rig.proxy.holdEvents();
  await expectRepairUnseen(scene);
  release();
};

/** As after the start of an API server. */
const warmingCaches: Fault = async (scene, dice) => {
  const warming = { status: 429, retryAfter: 30, message: "storage is (re)initializing" };
  const rule: Rule = ({ method, path }) => (method === "GET" && !path.includes("/leases/") ? warming : undefined);
  scene.rules.add(rule);
  scene.rig.proxy.cutConnections();
  await sleep(dice.between(1000, 4000));
  scene.rules.delete(rule);
};

export const networkFaults = {
  silentWatches,
  warmingCaches,
  refusedWrites: spell(() => ({ status: 422 }), isWrite),
  cut,
  stall,
  stallWatches,
  throttle: spell((dice) => ({ status: 429, retryAfter: dice.between(1, 2) })),
  serverErrors: spell((dice) => ({ status: dice.pick([500, 500, 503]) })),
  slowWrites: spell((dice) => ({ delayMs: dice.between(100, 7000) }), isWrite),
  lostReplies: spell(() => ({ loseReply: true }), isWrite),
};

const restartApiServer: Fault = async ({ rig, journal }, dice) => {
  journal.logHasGaps = true;
  await rig.sandbox.stopApiServer();
  await sleep(dice.between(0, 1500));
  await rig.sandbox.startApiServer();
};

const restartEtcd: Fault = ({ rig }) => rig.sandbox.restartEtcd();

/** A second API server gets the watches, and then loses etcd. It keeps its connections, and new ones go to the first. */
const serverLosesEtcd: Fault = async (scene) => {
  const { rig } = scene;
  const second = await startSecondApiServer(rig.sandbox);
  try {
    rig.proxy.divertReads(second.port);
    rig.proxy.cutConnections();
    await until("watches on the second server", () => rig.proxy.divertedWatches() > 5);
    await scene.canaryBack();
    second.loseEtcd();
    rig.proxy.divertReads();
    await expectRepairUnseen(scene);
  } finally {
    rig.proxy.divertReads();
    rig.proxy.cutConnections();
    await second.stop();
  }
};

/** These cost seconds of CPU, so few seeds have them. */
export const serverFaults = { restartApiServer, restartEtcd, serverLosesEtcd };
