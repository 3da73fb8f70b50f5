import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { oversized } from "./oversized.ts";
import { median, type Result } from "./result.ts";

const keelson = fileURLToPath(new URL("../dist/keelson.js", import.meta.url));
const rounds = 3;
/** Prints VmHWM at exit. `ru_maxrss` would include the memory of the parent at the time of the fork. */
const printStatus = `import fs from "node:fs"; process.on("exit", () => fs.writeSync(3, fs.readFileSync("/proc/self/status")))`;

/** Throws if the command does not print `expected`, because it then failed for some other reason. */
export function runMeasured(args: string[], expected: RegExp): { seconds: number; peakMiB: number } {
  const began = performance.now();
  const { output } = spawnSync(process.execPath, [`--import=data:text/javascript,${printStatus}`, keelson, ...args], {
    stdio: ["ignore", "pipe", "pipe", "pipe"],
    encoding: "utf8",
  });
  if (!expected.test(output.join("\n")))
    throw new Error(`${args.join(" ")}: expected ${expected}, but got: ${output[2]}`);
  return {
    seconds: (performance.now() - began) / 1000,
    peakMiB: Number(/VmHWM:\s*(\d+)/.exec(output[3] ?? "")?.[1]) / 1024,
  };
}

function measure(name: string, args: string[], expected: RegExp): Result[] {
  const runs = Array.from({ length: rounds }, () => runMeasured(args, expected));
  return [
    { name, value: median(runs.map(({ seconds }) => seconds)), unit: "s" },
    { name: `${name}: peak memory`, value: median(runs.map(({ peakMiB }) => peakMiB)), unit: "MiB" },
  ];
}

/** Checks that refusing bad input takes bounded memory. A valid release is measured for comparison. */
export async function benchLimits(validRelease: string, scratch: string): Promise<Result[]> {
  const results = measure("reading a valid release", ["release", "info", validRelease], /manifests/i);
  const path = join(scratch, "oversized");
  for (const { name, write, refusal } of oversized) {
    results.push(...measure(name, write(path), refusal));
    rmSync(path, { recursive: true });
  }
  return results;
}
