import { setTimeout as sleep } from "node:timers/promises";
import type { Rule } from "../support/fault-proxy.ts";
import { drift } from "./cluster-faults.ts";
import { until } from "./rig.ts";
import type { Fault } from "./scene.ts";

/** Just as one of the next few writes is on its way, or else at no special moment. */
const kill: Fault = async (scene, dice) => {
  const { fleet, rules } = scene;
  let writesLeft = dice.between(1, 8);
  const leader = await fleet.leader();
  const counter: Rule = ({ method, path }) => {
    if (method !== "GET" && !path.includes("/leases") && --writesLeft === 0) void fleet.dismiss(leader, "SIGKILL");
  };
  rules.add(counter);
  await Promise.race([leader.exited, sleep(dice.between(200, 3000))]);
  rules.delete(counter);
  await fleet.dismiss(leader, "SIGKILL");
  await drift(scene, dice);
  await fleet.resize();
};

const restart: Fault = ({ fleet }) => fleet.replace("SIGTERM");

/** The leader wakes to find work waiting, and a standby in its place. */
const freeze: Fault = async (scene) => {
  const { fleet, journal } = scene;
  await scene.canaryBack();
  const frozen = await fleet.leader();
  await fleet.resize(2);
  const holdUp = { from: Date.now(), to: Infinity, frozen: true };
  journal.holdUps.push(holdUp);
  frozen.child.kill("SIGSTOP");
  await scene.killCanary();
  await until("a standby to take over", async () => (await fleet.leader()) !== frozen);
  frozen.dismissed = true;
  await fleet.resize(1);
  frozen.child.kill("SIGCONT");
  holdUp.to = Date.now();
  await until("the old leader to end", () => frozen.child.exitCode !== null || frozen.child.signalCode);
};

/** The server remembers a token for ten seconds, so it is the proxy that refuses the old one. */
const rotateToken: Fault = async (scene) => {
  const retired = await scene.fleet.renewToken(await scene.fleet.leader());
  scene.rules.add(({ headers }) =>
    headers.authorization === `Bearer ${retired}` ? { status: 401, message: "Unauthorized" } : undefined,
  );
};

const stepClock: Fault = async ({ fleet }) => (await fleet.leader()).child.kill("SIGUSR2");

/** The next worker that reads or packs a release fails, whenever that is. */
const failWorker: Fault = async ({ fleet }, dice) => fleet.workers.failOnce(dice.pick(["start", "exit", "allocation"]));

export const processFaults = { kill, restart, freeze, rotateToken, stepClock, failWorker };
