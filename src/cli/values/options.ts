import type { Command } from "commander";
import { repeated } from "../options/values.ts";

export type ValueFlags = { set?: string[]; values?: string[]; fromSecret?: string[] };

export const assignmentHelp = "NAME=VALUE, or NAME=@FILE to read a file";

/** For a command that takes the assignments as its arguments. */
export function addValueSourceOptions(command: Command): Command {
  return command
    .option("--values <file>", "a YAML file of parameters' values (repeatable)", repeated)
    .option(
      "--from-secret <ref>",
      "NAME=NAMESPACE/SECRET/KEY: a secret parameter follows that key (repeatable)",
      repeated,
    );
}

export function addValueOptions(command: Command): Command {
  return addValueSourceOptions(
    command.option("--set <value>", `a parameter's value: ${assignmentHelp} (repeatable)`, repeated),
  );
}

export function hasValueFlags({ set, values, fromSecret }: ValueFlags): boolean {
  return [set, values, fromSecret].some((given) => given?.length);
}
