import type { Command } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";

export function addHelmCommands(program: Command): void {
  const helm = program.command("helm").description("Retire or restore the records of releases that Helm installed");

  withClusterOptions(helm.command("retire").summary("Hide adopted releases from Helm"))
    .description(
      'Hide the Helm releases that Keelson has adopted, so that "helm uninstall" cannot delete their objects',
    )
    .argument("[release...]", "namespace/name, or the name alone (default: all that Keelson has adopted)")
    .option("--dry-run", "only say what would be retired")
    .action(lazy(async () => (await import("./run.ts")).runRetire));

  withClusterOptions(helm.command("restore").summary("Give retired releases back to Helm"))
    .description("Give retired releases back to Helm, with their history and values or, with no arguments, list them")
    .argument("[release...]", "namespace/name, or the name alone")
    .action(lazy(async () => (await import("./run.ts")).runRestore));
}
