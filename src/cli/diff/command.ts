import { type Command, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { outputOption } from "../output.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { repeated } from "../options/values.ts";
import { withExitCodes } from "../exit-codes.ts";
import { addValueOptions } from "../values/options.ts";

export function addDiffCommand(program: Command): void {
  const command = withExitCodes(program.command("diff"), "nothing blocks the update", "something does")
    .summary("Preview an update or an install, and change nothing")
    .description("Show what a release would do to the cluster, and everything that would block it")
    .argument("<release>", "a folder, a file or an image")
    .option("--fields", "show every changed field, with its old and new value");
  withRegistryOptions(withClusterOptions(withPreviewOptions(command))).action(
    lazy(async () => (await import("./run.ts")).runDiff),
  );
}

/** The options that `diff` and `fleet diff` share. */
export function withPreviewOptions(command: Command): Command {
  command
    .option("--trusted-key <file>", "a public key to trust besides the cluster's (repeatable)", repeated)
    .addOption(new Option("--profile <name>", "the cluster profile (default: the operator's)").env("CLUSTER_PROFILE"))
    .addOption(new Option("--exclude <id>", "the <id> to exclude (default: the operator's)").env("EXCLUDE_MANIFESTS"))
    .addOption(outputOption());
  return addValueOptions(command);
}
