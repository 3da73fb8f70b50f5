import type { Command } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { outputOption } from "../output.ts";

export function addPruneCommand(program: Command): void {
  withClusterOptions(program.command("prune"))
    .summary("List the leftovers of earlier releases, or delete some")
    .description("Delete the named leftovers, which pruning never does, or, with no arguments, list them all")
    .argument("[kind]", "as the list shows it, such as PersistentVolumeClaim or StatefulSet.apps")
    .argument("[name...]", "namespace/name, or the name of a cluster-scoped object")
    .option("--dry-run", "show what would be deleted, and delete nothing")
    .option("--cascade", "go ahead even if that deletes claims, other leftovers, or what a namespace or CRD holds")
    .addOption(outputOption())
    .action(lazy(async () => (await import("./run.ts")).runPrune));
}
