import { type Command, InvalidArgumentError, Option } from "commander";
import { fromOption, withClusterOptions } from "../options/cluster.ts";
import type { DashboardOptions } from "./run.ts";

function portNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Expected a port from 0 to 65535.");
}

export function portOption(): Option {
  return new Option("--port <number>", "the port on 127.0.0.1 (default: a free one)").argParser(portNumber);
}

export function addDashboardCommand(program: Command): void {
  withClusterOptions(program.command("dashboard"))
    .summary("Show the status in a browser")
    .description("Serve a read-only page on loopback with the timeline, plan, operators, diagnosis, history and drift")
    .addOption(fromOption())
    .addOption(
      new Option("--fleet", 'show every context, as "keelson fleet dashboard" does').conflicts(["from", "context"]),
    )
    .addOption(portOption())
    .action(async (options: DashboardOptions & { fleet?: boolean }) =>
      options.fleet
        ? (await import("../fleet/dashboard/run.ts")).runFleetDashboard(options)
        : (await import("./run.ts")).runDashboard(options),
    );
}
