import { basename, join } from "node:path";
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KubeObject, qualifiedName, refOf } from "../../api/object.ts";
import { rolloutOf } from "../../api/readiness.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { createLogger } from "../../kube/log.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { playedStatus } from "../../sandbox/player/statuses.ts";
import type { ChildProgram } from "../../sandbox/workspace.ts";
import { distFolder, exampleOperators } from "./example.ts";

export type RunNode = (args: string[], env: NodeJS.ProcessEnv) => ChildProgram;
type Pod = { script: string; version: string };

/** Only the example operators are ever run, whatever a Deployment says. */
function podOf(deployment: KubeObject | undefined): Pod | undefined {
  const [container] = objectsAt(deployment, "spec", "template", "spec", "containers");
  const command = valueAt(container, "command");
  const name = Array.isArray(command) && typeof command[1] === "string" ? basename(command[1], ".js") : "";
  const variable = objectsAt(container, "env").find((one) => one["name"] === "RELEASE_VERSION");
  const version = stringAt(variable, "value");
  if (!exampleOperators.includes(name) || !version) return undefined;
  return { script: join(distFolder, "examples", `${name}.js`), version };
}

/** Stands in for the kubelet that the sandbox lacks: each example operator's Deployment runs as one local process. */
export function runDeploymentsLocally(client: KubeClient, run: RunNode, signal: AbortSignal): void {
  const deployments = new Map<string, KubeObject | undefined>();
  const running = new Map<string, Pod & { child: ChildProgram }>();
  const queue = new WorkQueue({
    concurrency: 4,
    run: async (key) => {
      const deployment = deployments.get(key);
      const [pod, old] = [podOf(deployment), running.get(key)];
      if (pod?.script !== old?.script || pod?.version !== old?.version) {
        running.delete(key);
        await old?.child.kill("SIGTERM");
        if (pod) running.set(key, { ...pod, child: run([pod.script], { RELEASE_VERSION: pod.version }) });
      }
      if (!pod || !deployment || rolloutOf(deployment).done) return;
      await client.patch(refOf(deployment), { status: playedStatus(deployment) }, { subresource: "status" });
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
