import { type Command, Option } from "commander";
import { withExitCodes } from "../exit-codes.ts";
import { lazy } from "../lazy.ts";
import { profileOption } from "../options/profile.ts";
import { milliseconds, repeated } from "../options/values.ts";
import { outputOption } from "../output.ts";
import { addValueOptions } from "../values/options.ts";

export function addTestCommand(release: Command, releaseArgument: string): void {
  const timeout = new Option("--timeout <duration>", "give up after this long").argParser(milliseconds);
  const command = withExitCodes(release.command("test"), "it finds no error", "it finds one")
    .summary("Rehearse an install or update in a sandbox")
    .description(
      "Install a release, or update to it, on a local API server with workloads played, and report its faults",
    )
    .argument("<release>", releaseArgument)
    .option("--from <release>", "install this one first, and update from it")
    .option("--existing <path>", "a file or folder of objects that your clusters have already (repeatable)", repeated)
    .option("--kubernetes-version <version>", "such as 1.31 (default: any that is installed, or 1.34)")
    .addOption(timeout.default(600_000, "10m"))
    .addOption(outputOption())
    .addOption(profileOption());
  addValueOptions(command).action(lazy(async () => (await import("./run.ts")).runTest));
}
