// What a command, and the operator meanwhile, use of the machine. It is read from Linux's /proc.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { releaseStateRef } from "../../src/api/kinds.ts";
import { parseReleaseState } from "../../src/api/release-state.ts";
import type { Arena } from "../arena.ts";
import type { Result } from "../result.ts";
import type { Subject } from "../subject.ts";

/** `keelson` is Node.js and its arguments, and `dir` is an empty folder. */
export type Setup = { keelson: string[]; dir: string };

const printUsage = `--import=data:text/javascript,${encodeURIComponent(`
  import { readFileSync } from "node:fs";
  process.on("exit", () => {
    const { user, system } = process.cpuUsage();
    const [, kiB] = /VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"));
    console.error("usage", (user + system) / 1e6, kiB / 1024);
  });`)}`;

/** Throws if the command fails. Its CPU and memory are without those of the programs that it starts. */
export async function measureCommand(
  name: string,
  [node = "", ...keelson]: string[],
  args: string[],
): Promise<Result[]> {
  const began = performance.now();
  const { stderr } = await promisify(execFile)(node, [printUsage, ...keelson, ...args], { maxBuffer: 2 ** 28 });
  const [, cpu, peak] = /usage (\S+) (\S+)\n$/.exec(stderr) ?? [];
  return [
    { name, value: (performance.now() - began) / 1000, unit: "s" },
    { name: `${name}, command's CPU`, value: Number(cpu), unit: "s" },
    { name: `${name}, command's peak memory`, value: Number(peak), unit: "MiB" },
  ];
}

/** The operator's usage since it started, less `cpuBefore`. */
export function operatorUsage(name: string, subject: Subject, cpuBefore = 0): Result[] {
  return [
    { name: `${name}, operator's CPU`, value: subject.cpuSeconds - cpuBefore, unit: "s" },
    { name: `${name}, operator's peak memory`, value: subject.peakMiB, unit: "MiB" },
  ];
}

/** Runs a command that asks the operator for a change, and follows that to its end. */
export async function measureChange(name: string, keelson: string[], arena: Arena, args: string[]): Promise<Result[]> {
  const { admin, subject, sandbox, from } = arena;
  // A release from a folder is stored only after its install. The command may need it, and that work is not the change's.
  await arena.until(async () => {
    const { stored = [] } = parseReleaseState(await admin.get(releaseStateRef)).status;
    return stored.some(({ image }) => image === from.image);
  });
  const cpuBefore = subject.cpuSeconds;
  subject.resetPeak();
  const command = await measureCommand(name, keelson, [...args, "--timeout=10m", `--kubeconfig=${sandbox.kubeconfig}`]);
  return [...command, ...operatorUsage(name, subject, cpuBefore)];
}
