import type { Command } from "commander";
import { addFleetDashboardCommand } from "./dashboard/command.ts";
import { addFleetDiffCommand } from "./diff/command.ts";
import { addFleetStatusCommand } from "./status-command.ts";
import { addFleetUpdateCommand } from "./update/command.ts";

export function addFleetCommands(program: Command): void {
  const fleet = program.command("fleet").description("Show, preview and update many clusters");
  addFleetStatusCommand(fleet);
  addFleetDiffCommand(fleet);
  addFleetDashboardCommand(fleet);
  addFleetUpdateCommand(fleet);
}
