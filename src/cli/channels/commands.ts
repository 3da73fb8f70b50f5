import { type Command, InvalidArgumentError, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withRegistryOptions } from "../options/registry.ts";
import { commaList, durationSeconds } from "../options/values.ts";
import { outputOption } from "../output.ts";

const image = "a release, as REPOSITORY:VERSION, or by another tag or its digest";

function phaseInSeconds(text: string): number {
  const seconds = text === "0" ? 0 : durationSeconds(text);
  if (seconds !== undefined && seconds <= 365 * 86_400) return seconds;
  throw new InvalidArgumentError("Expected a duration of at most 365d, such as 3d or 1h30m, or 0.");
}

export function addChannelCommands(release: Command): void {
  const promote = release
    .command("promote")
    .summary("Offer a release in a channel")
    .description(
      "Offer a release in a channel, by the update graph in the release's own repository. " +
        'To attach a risk, run "keelson release risk add" first. To stop offering it, run "keelson release withdraw"',
    )
    .argument("<image>", "a release in a registry, by tag or digest")
    .requiredOption("--channel <names>", "the channels to offer it in (repeatable)", commaList)
    .option("--phase-in <duration>", "reach the clusters over this time, such as 3d; 0 ends a phase-in", phaseInSeconds)
    .option("--reinstate", "offer it although it was withdrawn")
    .action(lazy(async () => (await import("./change.ts")).runPromote));

  const withdraw = release
    .command("withdraw")
    .description("Stop offering a release")
    .argument("<image>", image)
    .requiredOption("--reason <text>", "what the clusters' administrators are told")
    .option("--channel <names>", "only from these channels (default: all)", commaList)
    .action(lazy(async () => (await import("./change.ts")).runWithdraw));

  const risk = release.command("risk").description("Say which clusters should not take a release");
  risk
    .command("add")
    .description("Attach a risk to a release, before or after its promotion, or replace the one of that name")
    .argument("<image>", image)
    .requiredOption("--name <name>", "the name by which it is accepted, such as SlowMigration")
    .requiredOption("--message <text>", "what may go wrong")
    .option("--url <url>", "where to read more")
    .option("--promql <query>", "it applies where this gives 1, and not where it gives 0 (default: always)")
    .option("--from <versions>", "only for updates from these versions or ranges, such as 1.2.x", commaList)
    .action(lazy(async () => (await import("./change.ts")).runAddRisk));
  risk
    .command("remove")
    .description("Remove a risk from a release")
    .argument("<image>", image)
    .requiredOption("--name <name>", "the risk's name")
    .action(lazy(async () => (await import("./change.ts")).runRemoveRisk));

  const graph = release
    .command("graph")
    .description("List a repository's channels, or print one as a Cincinnati file")
    .argument("<repository>", "such as registry.example/shop")
    .option("--channel <name>", "only this channel")
    .addOption(outputOption())
    .addOption(new Option("--cincinnati", "print the channel as an update service would").conflicts("output"))
    .action(lazy(async () => (await import("./graph.ts")).runGraph));

  for (const command of [promote, withdraw, ...risk.commands, graph]) withRegistryOptions(command);
}
