import type { Command } from "commander";
import { lazy } from "../lazy.ts";
import { fromOption, withClusterOptions } from "../options/cluster.ts";
import { outputOption } from "../output.ts";
import { withExitCodes } from "../exit-codes.ts";

export function addExplainCommand(program: Command): void {
  withClusterOptions(
    withExitCodes(
      program.command("explain"),
      "all is well, or an update is under way",
      "something is blocked or failing",
    ),
  )
    .summary("Say why the cluster is blocked or failing")
    .description("Say why an install or update is blocked, or what is failing, with the root cause first")
    .addOption(fromOption())
    .addOption(outputOption())
    .action(lazy(async () => (await import("./run.ts")).runExplain));
}
