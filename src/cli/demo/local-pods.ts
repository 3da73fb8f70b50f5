import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KubeObject, qualifiedName } from "../../api/object.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { createLogger } from "../../kube/log.ts";
import { WorkQueue } from "../../kube/queue.ts";
import type { ChildProgram } from "../../sandbox/workspace.ts";
import { distFolder, exampleOperators } from "./example.ts";

export type RunNode = (args: string[], env: NodeJS.ProcessEnv) => ChildProgram;
type Pod = { script: string; env: NodeJS.ProcessEnv };

/** Only the example operators are ever run, and only with these variables, whatever a Deployment says. */
function podOf(deployment: KubeObject | undefined): Pod | undefined {
  const [container] = objectsAt(deployment, "spec", "template", "spec", "containers");
  const command = valueAt(container, "command");
  const name = Array.isArray(command) && typeof command[1] === "string" ? basename(command[1], ".js") : "";
  if (!exampleOperators.includes(name)) return undefined;
  const variables = objectsAt(container, "env")
    .map((one) => [stringAt(one, "name") ?? "", stringAt(one, "value")] as const)
    .filter(([variable]) => /^(RELEASE_VERSION|RELATED_IMAGE_\w+)$/.test(variable));
  return { script: join(distFolder, "examples", `${name}.js`), env: Object.fromEntries(variables) };
}

/** Stands in for the kubelet that the sandbox lacks: each example operator's Deployment runs as one local process. */
export function runDeploymentsLocally(client: KubeClient, run: RunNode, signal: AbortSignal): void {
  const deployments = new Map<string, KubeObject | undefined>();
  const running = new Map<string, { pod: Pod; child: ChildProgram }>();
  const queue = new WorkQueue({
    concurrency: 4,
    run: async (key) => {
      const [pod, old] = [podOf(deployments.get(key)), running.get(key)];
      if (isDeepStrictEqual(pod, old?.pod)) return;
      running.delete(key);
      await old?.child.kill("SIGTERM");
      if (pod) running.set(key, { pod, child: run([pod.script], pod.env) });
    },
    onFailure: () => {},
  });
  signal.addEventListener("abort", () => void queue.stop());
  const onChange = (deployment: KubeObject | undefined, previous: KubeObject | undefined): void => {
    const key = qualifiedName((deployment ?? previous)?.metadata ?? { name: "" });
    deployments.set(key, deployment);
    queue.add(key);
  };
  void new ObjectCache(client, kinds.deployment, { log: createLogger("silent"), signal, onChange }).ready;
}
