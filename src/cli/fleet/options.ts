import type { Command } from "commander";
import { repeated } from "../options/values.ts";

/** Adds the options that choose clusters. Their values are a `FleetChoice`, ready for `findClusters`. */
export function withFleetOptions(command: Command): Command {
  return command
    .option("--kubeconfig <path>", "the kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)")
    .option("--cluster <pattern>", "only clusters whose name matches, with * and ? (repeatable)", repeated);
}
