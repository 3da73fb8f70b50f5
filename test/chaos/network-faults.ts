import { setTimeout as sleep } from "node:timers/promises";
import type { Fault as Answer, Rule, SeenRequest } from "../support/fault-proxy.ts";
import { type Dice, diceOf } from "./dice.ts";
import type { Fault } from "./scene.ts";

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

export const networkFaults = {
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

/** These cost seconds of CPU, so few seeds have them. */
export const serverFaults = { restartApiServer, restartEtcd };
