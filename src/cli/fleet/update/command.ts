import { type Command, InvalidArgumentError, Option } from "commander";
import type { Tolerance } from "../../../fleet/update/schedule.ts";
import { lazy } from "../../lazy.ts";
import { withRegistryOptions } from "../../options/registry.ts";
import { milliseconds, repeated } from "../../options/values.ts";
import { outputOption } from "../../output.ts";
import { withRequestOptions } from "../../update/command.ts";
import { addValueOptions } from "../../values/options.ts";
import { withFleetOptions, withGoalOptions } from "../options.ts";

export function addFleetUpdateCommand(fleet: Command): void {
  const option = (flags: string, help: string, parse: (text: string) => unknown, initial: string): Option =>
    new Option(flags, help).argParser(parse).default(parse(initial), initial);
  const soak = (text: string): number => (/^0s?$/.test(text) ? 0 : milliseconds(text));
  const command = fleet
    .command("update")
    .summary("Update clusters, wave by wave")
    .description("Update clusters wave by wave, and halt at a failure. Run again, it goes on from what they say")
    .option("--to <version>", "the version, which each cluster finds among its own updates")
    .option("--to-image <image>", "a release image, by tag or digest, or a signed file")
    .option("--wave <patterns>", "the names of the next wave, with *, ? and commas (repeatable)", repeated)
    .addOption(option("--max-concurrent <count>", "how many clusters update at once", positive, "1"))
    .addOption(option("--soak <duration>", "how long a wave must stay healthy", soak, "0s"))
    .addOption(option("--max-failures <count>", "how many clusters may fail, or a percentage", tolerance, "0"))
    .option("--timeout <duration>", "how long one cluster's update may take (default: 2h)", milliseconds)
    .option(
      "--max-wait <duration>",
      'how long to wait for windows and pauses, or "forever" (default: --timeout if that is given, or else forever)',
      (text) => (text === "forever" ? Infinity : milliseconds(text)),
    )
    .option("--dry-run", "list the clusters, and change nothing")
    .option("-y, --yes", "do not ask on a terminal")
    .addOption(outputOption());
  withRegistryOptions(withFleetOptions(addValueOptions(withRequestOptions(withGoalOptions(command))))).action(
    lazy(async () => (await import("./run.ts")).runFleetUpdate),
  );
}

function positive(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number from 1 on.");
}

function tolerance(text: string): Tolerance {
  if (/^\d+$/.test(text)) return { count: Number(text) };
  if (/^(100|\d\d?(\.\d+)?)%$/.test(text)) return { percent: Number.parseFloat(text) };
  throw new InvalidArgumentError("Expected a number of clusters, or a percentage such as 5%.");
}
