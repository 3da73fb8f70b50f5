import { type Command, Option } from "commander";
import { withPreviewOptions } from "../../diff/command.ts";
import { withExitCodes } from "../../exit-codes.ts";
import { lazy } from "../../lazy.ts";
import { withRegistryOptions } from "../../options/registry.ts";
import { milliseconds, repeated } from "../../options/values.ts";
import { withFleetOptions, withGoalOptions } from "../options.ts";

export function addFleetDiffCommand(fleet: Command): void {
  const timeout = new Option("--timeout <duration>", "how long the preview of one cluster may take");
  const command = withExitCodes(fleet.command("diff"), "nothing blocks any cluster", "something blocks one")
    .summary("Preview an update on every cluster, and change nothing")
    .description("Show how much a release would change in each cluster, and everything that would block it")
    .argument("[release]", "a folder, a file or an image")
    .option("--to <version>", "preview the image that each cluster lists for this version")
    .option("--to-image <image>", "preview a release image or a signed file")
    .option("--accept-risk <name>", "as if this risk of conditional updates were accepted (repeatable)", repeated)
    .option("--allow-not-recommended", "do not count the risks of a conditional update as blockers")
    .option("--waive <check>", "as if this check were waived (repeatable)", repeated)
    .addOption(timeout.argParser(milliseconds).default(300_000, "5m"));
  withRegistryOptions(withFleetOptions(withPreviewOptions(withGoalOptions(command)))).action(
    lazy(async () => (await import("./run.ts")).runFleetDiff),
  );
}
