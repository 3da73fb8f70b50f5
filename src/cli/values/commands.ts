import { type Command, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { milliseconds } from "../options/values.ts";
import { outputOption } from "../output.ts";
import { addValueSourceOptions, assignmentHelp } from "./options.ts";

function withChangeOptions(command: Command): Command {
  const timeout = new Option("--timeout <duration>", "wait, but no longer than this").argParser(milliseconds);
  command
    .addOption(new Option("--dry-run", "preview the change as diff does").conflicts(["wait", "timeout"]))
    .option("--wait", "follow the change to its end, and fail if it is refused")
    .addOption(timeout.implies({ wait: true }));
  return withRegistryOptions(withClusterOptions(command));
}

export function addValuesCommands(program: Command): void {
  // It has no option of its own: it would take `--context` away from its subcommands.
  const values = program.command("values").description("Show or change this cluster's values");

  const list = values
    .command("list", { isDefault: true })
    .summary("Show the values, as keelson values does")
    .description("Show the release's parameters and their values in this cluster. Secret ones are masked")
    .addOption(outputOption());
  withRegistryOptions(withClusterOptions(list)).action(lazy(async () => (await import("./list.ts")).runList));

  const set = values
    .command("set")
    .summary("Change values")
    .description("Change values. The change goes through the run levels, as an update does")
    .argument("[value...]", assignmentHelp);
  withChangeOptions(addValueSourceOptions(set)).action(lazy(async () => (await import("./set.ts")).runSet));

  const unset = values
    .command("unset")
    .summary("Return parameters to their defaults")
    .description("Return parameters to their defaults, or remove values that the release has no parameter for")
    .argument("<name...>", "of a parameter");
  withChangeOptions(unset).action(lazy(async () => (await import("./set.ts")).runUnset));
}
