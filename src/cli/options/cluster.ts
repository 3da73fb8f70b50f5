import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { shellWord } from "../../api/text.ts";
import type { ClusterChoice } from "../../kube/credentials.ts";

/** Adds the options that choose a cluster. Their values are a `ClusterChoice`, ready for `connect`. */
export function withClusterOptions(command: Command): Command {
  return command
    .option("--kubeconfig <path>", "the kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)")
    .option("--context <name>", "the kubeconfig context (default: the current one)");
}

/** The same choice for another command, quoted for a shell. kubectl and oc take these flags too. */
export function clusterFlags({ kubeconfig, context }: ClusterChoice): string[] {
  return Object.entries({ kubeconfig: kubeconfig && resolve(kubeconfig), context }).flatMap(([flag, value]) =>
    value ? [`--${flag}=${shellWord(value)}`] : [],
  );
}

/** `--from PATH`, for a command that can read a dump in place of a cluster. */
export function fromOption(): Option {
  const help = 'read a must-gather, or saved "kubectl get -o json|yaml" output (- for standard input)';
  return new Option("--from <path>", help).conflicts(["kubeconfig", "context"]);
}
