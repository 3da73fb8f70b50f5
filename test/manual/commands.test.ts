import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { pagesIn } from "../support/markdown.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const program = createProgram();

/** The words of a command line that name no command, or no option of its command. */
function unknownWords(line: string): string[] {
  const words = line.split(/ +/);
  let command = program;
  while (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? "")) {
    const word = words.shift()!;
    const child = command.commands.find((one) => one.name() === word);
    if (!child) return [word];
    command = child;
  }
  const flags = ["--help", ...command.options.flatMap(({ long, short }) => [long, short])];
  return words.flatMap((word) => /^\[?(--?[a-z][\w-]*)/.exec(word)?.[1] ?? []).filter((flag) => !flags.includes(flag));
}

test("every keelson command in the manual exists, with the options that it is given", () => {
  const shown = pagesIn(root).flatMap((page) =>
    [...readFileSync(join(root, page), "utf8").matchAll(/(?:^ *|[`(]|[$|] )keelson ([^`|#)\n]+)/gm)].map(
      ([, line]) => ({ page, line, unknown: unknownWords(line) }),
    ),
  );
  expect(shown.length).toBeGreaterThan(50);
  expect(shown.filter(({ unknown }) => unknown.length > 0)).toEqual([]);
});
