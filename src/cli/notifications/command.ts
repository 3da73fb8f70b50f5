import { type Command, Option } from "commander";
import { lazy } from "../lazy.ts";
import { withClusterOptions } from "../options/cluster.ts";

export function addNotificationsCommand(program: Command): void {
  const command = program
    .command("notifications")
    .summary("Show, set or test the webhook")
    .description("Show the state of the webhook that is told of updates or, with options, set it up and test it")
    .option("--url-file <file>", 'take its URL from a file, or from standard input with "-", and test it')
    .option("--cluster-name <name>", "what notifications call this cluster (default: its ID)")
    .option("--test", "have the operator send a test notification")
    .addOption(new Option("--clear", "remove the webhook").conflicts(["urlFile", "clusterName", "test"]));
  withClusterOptions(command).action(lazy(async () => (await import("./run.ts")).runNotifications));
}
