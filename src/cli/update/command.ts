import { type Command, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { milliseconds, repeated } from "../options/values.ts";
import { outputOption } from "../output.ts";
import { addValueOptions } from "../values/options.ts";

export function addUpdateCommand(program: Command): void {
  const timeout = new Option("--timeout <duration>", "wait, but no longer than this").argParser(milliseconds);
  const command = program
    .command("update")
    .summary("List updates, or request one")
    .description("List the updates open to the cluster or, with options, request one")
    .argument("[release]", "a signed file or an image to request, like --to-image")
    .option("--to <version>", "request a listed version, or one from the history")
    .option("--to-image <image>", "request a release image, by tag or digest, or a signed file")
    .addOption(
      new Option("--clear", "withdraw the request").conflicts([
        "to",
        "toImage",
        "acceptRisk",
        "set",
        "values",
        "fromSecret",
      ]),
    )
    .option("--channel <name>", 'set the update channel ("" unsets it)');
  withRequestOptions(command)
    .option("--force", "skip the signature check and every precondition")
    .option("--wait", "follow the update to its end, and fail if it is refused")
    .addOption(timeout.implies({ wait: true }))
    .addOption(outputOption());
  withRegistryOptions(withClusterOptions(addValueOptions(command))).action(
    lazy(async () => (await import("./run.ts")).runUpdate),
  );
}

/** The options of a request that also make sense for many clusters. */
export function withRequestOptions(command: Command): Command {
  return command
    .option("--accept-risk <name>", "accept a risk of conditional updates (repeatable)", repeated)
    .option("--allow-not-recommended", "request a conditional update whatever its risks")
    .option("--waive <check>", "waive one check for this release's digest (repeatable)", repeated)
    .option(
      "--rollback-after <duration>",
      'roll back once the update has been failing for this long, or "never"',
      (text) => (text === "never" ? 0 : milliseconds(text)),
    );
}
