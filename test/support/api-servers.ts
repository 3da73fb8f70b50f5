// Faults in the API servers of the kubelet launcher, which keeps their process IDs in `STATE`.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";

export type ApiServer = ReturnType<typeof apiServer>;

function apiServer(state: string, number: number) {
  const address = `192.0.2.2${number}:6443`;
  const pid = () => Number(readFileSync(join(state, `apiserver${number}.pid`), "utf8"));
  /** Runs kubectl against this server alone. */
  const kubectl = async (...args: string[]) =>
    (await promisify(execFile)("kubectl", [`--server=https://${address}`, "--request-timeout=5s", ...args])).stdout;
  return {
    kubectl,
    /** The launcher starts it again. */
    kill: () => void process.kill(pid(), "SIGKILL"),
    /** Returns a function that lets it continue. */
    hang() {
      let hung: number | undefined = pid();
      const resume = () => {
        if (hung) process.kill(hung, "SIGCONT");
        hung = undefined;
      };
      onTestFinished(resume);
      process.kill(hung, "SIGSTOP");
      return resume;
    },
    untilReady: () =>
      expect.poll(() => kubectl("get", "--raw=/readyz"), { timeout: 120_000, interval: 500 }).toBe("ok"),
    hasConnectionFrom: (ip: string) =>
      execFileSync("ss", ["-Htn", "state", "established", "src", address, "dst", ip], { encoding: "utf8" }) !== "",
  };
}

export function threeApiServers(): ApiServer[] {
  const state = process.env["STATE"];
  if (!state || !existsSync(join(state, "apiserver3.pid")))
    throw new Error("this test needs STATE: run it under the kubelet launcher, with APISERVERS=3");
  return [1, 2, 3].map((number) => apiServer(state, number));
}
