import type { Command } from "commander";
import { portOption } from "../../dashboard/command.ts";
import { lazy } from "../../lazy.ts";
import { withFleetOptions } from "../options.ts";

export function addFleetDashboardCommand(fleet: Command): void {
  withFleetOptions(fleet.command("dashboard"))
    .summary("Show every cluster's status in a browser")
    .description("Serve a read-only page on loopback with one row a cluster, which leads to that cluster's dashboard")
    .addOption(portOption())
    .action(lazy(async () => (await import("./run.ts")).runFleetDashboard));
}
