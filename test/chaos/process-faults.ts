import { setTimeout as sleep } from "node:timers/promises";
import type { Rule } from "../support/fault-proxy.ts";
import { drift } from "./cluster-faults.ts";
import { until } from "./environment.ts";
import type { Fault } from "./context.ts";

/** Just as one of the next few writes is on its way, or else at no special moment. */
const kill: Fault = async (context, random) => {
  const { processes, rules } = context;
  let writesLeft = random.between(1, 8);
  const leader = await processes.leader();
  const counter: Rule = ({ method, path }) => {
    if (method !== "GET" && !path.includes("/leases") && --writesLeft === 0)
      void processes.terminate(leader, "SIGKILL");
  };
  rules.add(counter);
  await Promise.race([leader.exited, sleep(random.between(200, 3000))]);
  rules.delete(counter);
  await processes.terminate(leader, "SIGKILL");
  await drift(context, random);
  await processes.resize();
};

/** Until the rollback has completed, kills the operator at its first write of each sort to each object, and at some others. */
export const killAtEachWrite: Fault = async (context, random) => {
  const { processes, rules, note } = context;
  const seen = new Set<string>();
  let replacing: Promise<unknown> | undefined;
  const rule: Rule = ({ method, path, query }) => {
    if (method === "GET" || query.has("dryRun") || /\/(leases|events)\b/.test(path) || replacing) return;
    if (seen.has(`${method} ${path}`) && !random.chance(0.15)) return;
    seen.add(`${method} ${path}`);
    note(`killed at ${method} ${path}`);
    const killed = Promise.all(processes.running.map((operator) => processes.terminate(operator, "SIGKILL")));
    replacing = killed.then(() => processes.resize()).finally(() => (replacing = undefined));
  };
  rules.add(rule);
  await context.rolledBack.promise;
  rules.delete(rule);
  await replacing;
};

const restart: Fault = ({ processes }) => processes.replace("SIGTERM");

/** The leader wakes to find work waiting, and a standby in its place. */
const freeze: Fault = async (context) => {
  const { processes, journal } = context;
  await context.canaryBack();
  const frozen = await processes.leader();
  await processes.resize(2);
  const stall = { from: Date.now(), to: Infinity, frozen: true };
  journal.stalls.push(stall);
  frozen.child.kill("SIGSTOP");
  await context.killCanary();
  await until("a standby to take over", async () => (await processes.leader()) !== frozen);
  frozen.terminated = true;
  await processes.resize(1);
  frozen.child.kill("SIGCONT");
  stall.to = Date.now();
  await until("the old leader to end", () => frozen.child.exitCode !== null || frozen.child.signalCode);
};

/** The server remembers a token for ten seconds, so it is the proxy that refuses the old one. */
const rotateToken: Fault = async (context) => {
  const retired = await context.processes.renewToken(await context.processes.leader());
  context.rules.add(({ headers }) =>
    headers.authorization === `Bearer ${retired}` ? { status: 401, message: "Unauthorized" } : undefined,
  );
};

const stepClock: Fault = async ({ processes }) => (await processes.leader()).child.kill("SIGUSR2");

/** The next worker that reads or packs a release fails, whenever that is. */
const failWorker: Fault = async ({ processes }, random) =>
  processes.workers.failOnce(random.pick(["start", "exit", "allocation"]));

export const processFaults = { kill, restart, freeze, rotateToken, stepClock, failWorker };
