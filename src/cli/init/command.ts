import type { Command } from "commander";
import { lazy } from "../lazy.ts";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .summary("Start a platform file")
    .description("Write a platform file that builds as it is, with a first component and the schema for editors")
    .argument("[folder]", "where to write them", ".")
    .option("--print-schema", "only print the platform file's JSON Schema")
    .action(lazy(async () => (await import("./run.ts")).runInit));
}
