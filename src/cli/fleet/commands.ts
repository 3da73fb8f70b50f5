import type { Command } from "commander";

export function addFleetCommands(program: Command): void {
  program.command("fleet").description("Show, preview and update many clusters");
}
