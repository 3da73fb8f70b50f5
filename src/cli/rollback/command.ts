import { type Command, InvalidArgumentError, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { milliseconds } from "../options/values.ts";
import { outputOption } from "../output.ts";

const checks = ["PointOfNoReturn", "DataLoss", "ClusterVersionRollback"];

function addCheck(name: string, earlier: string[] = []): string[] {
  if (!checks.includes(name)) throw new InvalidArgumentError(`Allowed choices are ${checks.join(", ")}.`);
  return [...earlier, name];
}

export function addRollbackCommand(program: Command): void {
  const timeout = new Option("--timeout <duration>", "wait, but no longer than this").argParser(milliseconds);
  const command = program
    .command("rollback")
    .summary("Go back to the last completed release")
    .description(
      "Go back to the last completed release or, from a completed one, to the one before. It needs no registry",
    )
    .addOption(
      new Option("--dry-run", "preview it as diff does, with diff's exit codes").conflicts(["wait", "timeout"]),
    )
    .option("--fields", "with --dry-run, show every changed field")
    .addOption(outputOption())
    .addOption(new Option("--waive <check>", "waive one check (repeatable)").choices(checks).argParser(addCheck))
    .option("--wait", "follow the rollback to its end, and fail if it is refused")
    .addOption(timeout.implies({ wait: true }));
  withClusterOptions(command).action(lazy(async () => (await import("./run.ts")).runRollback));
}
