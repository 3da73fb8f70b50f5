import type { Command } from "commander";

/** Adds the options that choose a cluster. Their values are a `ClusterChoice`, ready for `connect`. */
export function withClusterOptions(command: Command): Command {
  return command
    .option("--kubeconfig <path>", "the kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)")
    .option("--context <name>", "the kubeconfig context (default: the current one)");
}
