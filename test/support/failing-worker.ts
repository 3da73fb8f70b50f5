import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./releases.ts";

export const workerFaults = {
  start: "cannot start a thread",
  memory: "memory limit",
  exit: "without an answer",
  allocation: "allocation failed",
};
type Fault = keyof typeof workerFaults;

/** Runs in the operator. While `file` names a fault, each new worker has it. */
const preload = (file: string) => `
  import { existsSync, readFileSync, rmSync } from "node:fs";
  import { syncBuiltinESMExports } from "node:module";
  import threads from "node:worker_threads";
  const file = ${JSON.stringify(file)};
  const prologues = {
    memory: "for (const kept = []; ; ) kept.push(new Array(1e5).fill(0.5))",
    exit: "process.exit(0)",
    wait: "const fs = await import('node:fs'); while (fs.existsSync(" + JSON.stringify(file) + ")) await new Promise((go) => setTimeout(go, 20))",
    allocation: "Buffer.allocUnsafeSlow = () => { throw new RangeError('Array buffer allocation failed') }",
  };
  threads.Worker = class extends threads.Worker {
    constructor(url, options) {
      const [fault, once] = existsSync(file) ? readFileSync(file, "utf8").split(" ") : [];
      if (once) rmSync(file);
      if (fault === "start") throw Object.assign(new Error("cannot start a thread"), { code: "ERR_WORKER_INIT_FAILED" });
      const program = prologues[fault] + "; await import(" + JSON.stringify(url) + ")";
      const resourceLimits = fault === "memory" ? { maxOldGenerationSizeMb: 16 } : undefined;
      super(fault ? new URL("data:text/javascript," + encodeURIComponent(program)) : url, { ...options, resourceLimits });
    }
  };
  syncBuiltinESMExports();`;

/** `env` is for an operator whose workers can be made to fail. */
export function failingWorkers() {
  const file = join(scratchFolder(), "fault");
  return {
    env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(preload(file))}` },
    fail: (fault: string) => writeFileSync(file, fault),
    failOnce: (fault: Fault) => writeFileSync(file, `${fault} once`),
    recover: () => rmSync(file, { force: true }),
  };
}
