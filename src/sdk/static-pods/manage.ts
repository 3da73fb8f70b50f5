import { ConfigResource } from "../config.ts";
import type { Operator, Setup } from "../operator.ts";
import type { OperatorOptions } from "../options.ts";
import { runOperator } from "../run.ts";
import { controlCerts } from "./controllers/certs.ts";
import { watchStaticPod } from "./controllers/context.ts";
import { controlInstallers } from "./controllers/installer.ts";
import { controlNodeEntries } from "./controllers/nodes.ts";
import { controlPruning } from "./controllers/prune.ts";
import { controlRevisions } from "./controllers/revision.ts";
import { controlState } from "./controllers/state.ts";
import { nodeCommands } from "./names.ts";
import { settingsOf, type StaticPodOptions } from "./options.ts";

/**
 * Declares a static pod, during set-up. It is kept in numbered revisions, rolled out one node at a time, and pruned.
 *
 * @example
 * manageStaticPod(operator, { name: "dns", configMaps: ["zones"], pod: () => ({ spec: { containers } }) });
 */
export function manageStaticPod(operator: Operator, options: StaticPodOptions): void {
  const settings = settingsOf(options, operator.namespace);
  if (!(operator.config instanceof ConfigResource))
    throw new Error(
      `static pod ${settings.name} keeps its rollout in a config resource: pass the operator the option "config"`,
    );
  const context = watchStaticPod(operator, operator.config, settings);
  const operand = operator.operand(
    settings.name,
    options.version ?? (process.env["OPERAND_IMAGE_VERSION"] || undefined),
  );
  controlRevisions(context, options, controlState(context, operand));
  controlNodeEntries(context);
  controlInstallers(context);
  controlCerts(context);
  controlPruning(context);
}

/**
 * `runOperator`, for an operator that calls `manageStaticPod`. The pods on the nodes start the same program with the
 * argument `installer`, `prune`, `cert-syncer` or `startup-monitor`, and then that command runs instead of the operator.
 *
 * @example
 * await runStaticPodOperator({ name: "dns", config }, (operator) => manageStaticPod(operator, dns));
 */
export async function runStaticPodOperator(options: OperatorOptions, setup: Setup): Promise<never> {
  const command = nodeCommands.find((name) => name === process.argv[2]);
  if (!command) return runOperator(options, setup);
  return (await import("./node/commands.ts")).runNodeCommand(command, process.argv.slice(3));
}
