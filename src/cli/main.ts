#!/usr/bin/env node
import { messageOf, printable } from "../api/text.ts";
import { createProgram } from "./program.ts";

let onlyWatches = false;

// A reader that closes the pipe, such as `head`, is not an error. The command goes on unheard, so that it does
// all of its work and its exit code is true. A watch has no other work, and would never end.
for (const output of [process.stdout, process.stderr])
  output.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(1);
    if (onlyWatches) process.exit();
  });

try {
  await createProgram()
    .hook("preAction", (_, command) => void (onlyWatches = command.getOptionValue("watch") === true))
    .parseAsync();
} catch (error) {
  console.error(`error: ${printable(messageOf(error))}`);
  process.exitCode ||= 1;
}
