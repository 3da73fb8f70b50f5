import type { Command } from "commander";
import { repeated } from "../options/values.ts";

/** Adds the options that choose clusters. Their values are a `FleetChoice`, ready for `findClusters`. */
export function withFleetOptions(command: Command): Command {
  return command
    .option("--kubeconfig <path>", "the kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)")
    .option("--cluster <pattern>", "only clusters whose name matches, with * and ? (repeatable)", repeated)
    .option("-l, --selector <selector>", "only clusters with these labels, such as env=prod (repeatable)", repeated)
    .option("--cluster-api", "work on Cluster API's Clusters, and not on the kubeconfig's contexts")
    .option("--context <name>", "with --cluster-api, the management cluster (default: the current context)")
    .option("-n, --namespace <name>", "with --cluster-api, only the Clusters in this namespace (default: all)");
}

/** The options that `fleet update` has over `keelson update`, and that `fleet diff` previews. */
export function withGoalOptions(command: Command): Command {
  return command
    .option("--keep-repository", "have each cluster pull the image's digest from the repository that it uses now")
    .option("--allow-unhealthy", "include clusters that are unhealthy, amid an older update, or stuck on a request");
}
