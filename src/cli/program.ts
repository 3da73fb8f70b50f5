import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addBootstrapCommands } from "./bootstrap/commands.ts";
import { addCompletionCommand } from "./completion/command.ts";
import { addControlCommands } from "./control/commands.ts";
import { addDashboardCommand } from "./dashboard/command.ts";
import { addDemoCommand } from "./demo/command.ts";
import { addDiffCommand } from "./diff/command.ts";
import { addExplainCommand } from "./explain/command.ts";
import { addFleetCommands } from "./fleet/commands.ts";
import { addGatherCommand } from "./gather/command.ts";
import { addInitCommand } from "./init/command.ts";
import { addHelmCommands } from "./helm/command.ts";
import { addInstallCommand } from "./install/command.ts";
import { addNotificationsCommand } from "./notifications/command.ts";
import { addPruneCommand } from "./prune/command.ts";
import { addReleaseCommands } from "./release/commands.ts";
import { addRollbackCommand } from "./rollback/command.ts";
import { addSandboxCommand } from "./sandbox/command.ts";
import { addStartCommand } from "./start/command.ts";
import { addStatusCommand } from "./status/command.ts";
import { addUpdateCommand } from "./update/command.ts";
import { addValuesCommands } from "./values/commands.ts";

/** Each folder declares its commands in `command.ts`, and loads their work with `lazy`. */
export function createProgram(): Command {
  const program = new Command("keelson")
    .description(manifest.description)
    .version(manifest.version)
    .showHelpAfterError("(see --help)");
  addDemoCommand(program);
  addSandboxCommand(program);
  addInitCommand(program);
  addReleaseCommands(program);
  addInstallCommand(program);
  addHelmCommands(program);
  addDiffCommand(program);
  addUpdateCommand(program);
  addRollbackCommand(program);
  addValuesCommands(program);
  addControlCommands(program);
  addNotificationsCommand(program);
  addPruneCommand(program);
  addStatusCommand(program);
  addExplainCommand(program);
  addGatherCommand(program);
  addDashboardCommand(program);
  addFleetCommands(program);
  addStartCommand(program);
  addBootstrapCommands(program);
  addCompletionCommand(program);
  // Otherwise the `--version` of `release build` would be taken for the program's own.
  return program.enablePositionalOptions();
}
