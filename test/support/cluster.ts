import { afterAll, beforeAll } from "vitest";
import { connect, type KubeClient } from "../../src/kube/client.ts";
import { createLogger } from "../../src/kube/log.ts";
import { type Sandbox, type SandboxOptions, startSandbox } from "../../src/sandbox/index.ts";

/** Silent, unless KEELSON_TEST_LOG is set. */
export const testLog = createLogger(process.env["KEELSON_TEST_LOG"] ? "debug" : "silent");

/** One real API server for a test file. Call it at the top, and read `sandbox` and `admin` inside tests and hooks. */
export function useCluster(options: Pick<SandboxOptions, "audit" | "apiServerArgs"> = {}) {
  let sandbox: Sandbox | undefined;
  let admin: KubeClient | undefined;
  beforeAll(async () => {
    sandbox = await startSandbox(options);
    admin = await connect({ kubeconfig: sandbox.kubeconfig }, "someone-else");
  });
  afterAll(async () => {
    admin?.close();
    await sandbox?.stop();
  });
  return {
    get sandbox() {
      return started(sandbox);
    },
    /** The user `admin`, writing as the field manager "someone-else". */
    get admin() {
      return started(admin);
    },
    log: testLog,
  };
}

function started<T>(part: T | undefined): T {
  if (!part) throw new Error("the cluster has not started yet: read it inside a test or a hook");
  return part;
}
