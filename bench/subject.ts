import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync, writeFileSync } from "node:fs";
import type { Payload } from "./prepare.ts";

/** The operator being measured: any program that takes upstream's `start` command. Its usage is read from Linux's /proc. */
export class Subject {
  readonly #command: string[];
  readonly #kubeconfig: string;
  readonly #logFile: string;
  #process: ChildProcess | undefined;

  constructor(command: string[], kubeconfig: string, logFile: string) {
    this.#command = command;
    this.#kubeconfig = kubeconfig;
    this.#logFile = logFile;
  }

  start({ dir, image }: Payload, ...flags: string[]): void {
    const [program = "", ...args] = [
      ...this.#command,
      "start",
      `--release-image=${image}`,
      "--listen=",
      `--kubeconfig=${this.#kubeconfig}`,
      ...flags,
    ];
    const log = openSync(this.#logFile, "a");
    this.#process = spawn(program, args, {
      env: { ...process.env, PAYLOAD_OVERRIDE: dir, NODE_NAME: "bench" },
      stdio: ["ignore", log, log],
    });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    const running = this.#process;
    this.#process = undefined;
    if (running?.kill(signal)) await once(running, "exit");
  }

  assertRunning(): void {
    if ((this.#process?.exitCode ?? this.#process?.signalCode ?? null) === null) return;
    throw new Error(`the operator has exited:\n${readFileSync(this.#logFile, "utf8").slice(-2000)}`);
  }

  get cpuSeconds(): number {
    return cpuSecondsOf(this.#process?.pid);
  }

  get residentMiB(): number {
    return mebibytesOf(this.#process?.pid, "VmRSS");
  }

  get peakMiB(): number {
    return mebibytesOf(this.#process?.pid, "VmHWM");
  }

  /** Makes `peakMiB` start again from the present size. */
  resetPeak(): void {
    writeFileSync(`/proc/${this.#process?.pid}/clear_refs`, "5");
  }
}

/** The sum of the user and system times that begin at a field of /proc/PID/stat, counted from after the name. */
function secondsAt(pid: number | undefined, field: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /, "")
    .split(" ")
    .slice(field);
  return (Number(user) + Number(system)) / 100;
}

export const cpuSecondsOf = (pid: number | undefined): number => secondsAt(pid, 11);

/** Of all children of this process that have ended. */
export const cpuSecondsOfEnded = (): number => secondsAt(process.pid, 13);

export function mebibytesOf(pid: number | undefined, field: "VmRSS" | "VmHWM"): number {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}
