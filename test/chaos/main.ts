import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InvalidArgumentError, program } from "commander";
import { runSeed } from "./run-seed.ts";
import { type Environment, startEnvironment } from "./environment.ts";
import { soak } from "./soak.ts";

function range(text: string): number[] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  if (!(Number(first) <= Number(last))) throw new InvalidArgumentError("Give a seed, or a range such as 1-200.");
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, index) => Number(first) + index);
}

function atLeastOne(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(text);
}

const options = program
  .name("npm run chaos --")
  .description("Install, update and roll back a small release under seeded faults, and check the invariants.")
  .option("--seeds <A-B>", "the seeds to run (default: 1-3)", range)
  .option("--jobs <count>", "how many control planes run seeds side by side", atLeastOne, 1)
  .option("--soak <minutes>", "instead, churn for this long, and fail unless memory stays flat", atLeastOne)
  .parse()
  .opts();

async function withEnvironment<T>(work: (environment: Environment) => Promise<T>): Promise<T> {
  const environment = await startEnvironment();
  return work(environment).finally(() => environment.stop());
}

async function runSeeds(seeds: number[]): Promise<boolean> {
  const logs = mkdtempSync(join(tmpdir(), "keelson-chaos-"));
  const waiting = [...seeds];
  const failed: number[] = [];
  const counts = new Map<string, number>();
  // A seed that failed may have left its faults behind, so the next one gets a new environment.
  async function runUntilFailure(environment: Environment): Promise<void> {
    for (let seed; (seed = waiting.shift()) !== undefined;) {
      const began = Date.now();
      const { faults, violations } = await runSeed(environment, seed, logs).catch((error) => ({
        faults: [],
        violations: [`the environment failed: ${error.stack}`],
      }));
      for (const name of faults) counts.set(name, (counts.get(name) ?? 0) + 1);
      const seconds = Math.round((Date.now() - began) / 1000);
      console.log(`seed ${seed} ${violations.length > 0 ? "FAILED" : "ok"} in ${seconds} s: ${faults.join(" ")}`);
      for (const violation of violations.slice(0, 10)) console.log(`  ${violation}`);
      if (violations.length === 0) continue;
      console.log(`  logs are in ${join(logs, `seed-${seed}`)}`);
      return void failed.push(seed);
    }
  }
  async function job(): Promise<void> {
    while (waiting.length > 0) await withEnvironment(runUntilFailure);
  }
  await Promise.all(Array.from({ length: options.jobs }, job));
  console.log(`faults: ${[...counts].map(([name, count]) => `${name} ${count}`).join(", ")}`);
  console.log(`${seeds.length - failed.length} of ${seeds.length} seeds had no violation`);
  if (failed.length === 0) rmSync(logs, { recursive: true });
  return failed.length === 0;
}

const passed = await (options.soak
  ? withEnvironment((environment) => soak(environment, options.soak))
  : runSeeds(options.seeds ?? [1, 2, 3]));
process.exit(passed ? 0 : 1);
