import type { Command } from "commander";
import { lazy } from "../lazy.ts";
import { milliseconds } from "../options/values.ts";
import { outputOption } from "../output.ts";
import { withFleetOptions } from "./options.ts";

export function addFleetStatusCommand(fleet: Command): void {
  withFleetOptions(fleet.command("status"))
    .summary("Show the version and state of each cluster")
    .description('Show each cluster\'s version, state and first line of "explain", with equal causes grouped')
    .option("--timeout <duration>", "how long to wait for each cluster (default: 10s)", milliseconds)
    .option("-w, --watch", "keep showing changes until Ctrl-C")
    .addOption(outputOption())
    .action(lazy(async () => (await import("./status.ts")).runFleetStatus));
}
