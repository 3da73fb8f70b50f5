import { styleText } from "node:util";
import { Option } from "commander";
import { printable, truncate } from "../api/text.ts";

export type OutputFormat = "json" | "yaml";
export type Colour = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
export type Cell = string | number | { text: string; colour: Colour };
export type Print = (line: string) => void;
type Stream = { isTTY?: boolean };

/** `-o json|yaml`, which an action receives as `output`. */
export function outputOption(): Option {
  return new Option("-o, --output <format>", "print for programs to read").choices(["json", "yaml"]);
}

/** Prints `value` in the format asked for with {@link outputOption}, or else the text for people. */
export async function printResult(format: OutputFormat | undefined, value: unknown, text: () => string): Promise<void> {
  if (format === "yaml") process.stdout.write((await import("../yaml/parse.ts")).toYaml(value));
  // JSON leaves some control characters raw, and the escapes that `printable` writes are JSON's own.
  else console.log(format === "json" ? printable(JSON.stringify(value, undefined, 2)) : text());
}

/** Prints each document as one line of JSON, or as YAML after `---`. */
export async function documentPrinter(format: OutputFormat): Promise<(value: object) => void> {
  const { toYaml } = await import("../yaml/parse.ts");
  return (value) =>
    void process.stdout.write(format === "yaml" ? `---\n${toYaml(value)}` : `${printable(JSON.stringify(value))}\n`);
}

/** Prints a line, with control characters escaped. */
export const say = (line: string): void => console.log(printable(line));

/** The same on standard error, for what is not part of a command's result. */
export const printToStderr = (line: string): void => console.error(printable(line));

/** Keeps text from a cluster on one line, so that it cannot pass for a line of ours. */
export const oneLine = (text: string, length = 300): string => truncate(text.replaceAll(/\s+/g, " ").trim(), length);

/** Colour is for terminals. NO_COLOR turns it off, and FORCE_COLOR on. */
export function usesColour(stream: Stream = process.stdout, env: NodeJS.ProcessEnv = process.env): boolean {
  if (env["NO_COLOR"]) return false;
  if (env["FORCE_COLOR"]) return !["0", "false"].includes(env["FORCE_COLOR"]);
  return stream.isTTY === true && env["TERM"] !== "dumb";
}

/** `text`, made safe for a terminal, and coloured if `stream` takes colour. */
export function paint(colour: Colour, text: string, stream: Stream = process.stdout): string {
  return usesColour(stream) ? styleText(colour, printable(text), { validateStream: false }) : printable(text);
}

/** Columns on screen: accents take none, East Asian characters and emoji two. `string-width` would slow every start. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  const wide = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;
  return text
    .normalize()
    .replaceAll(/[\p{M}\p{Cf}]/gu, "")
    .replaceAll(wide, "xx")
    .replaceAll(/./gu, "x").length;
}

/** Columns as kubectl prints them, with no final newline. Cells are made safe for a terminal. `headers` may be empty. */
export function table(headers: string[], rows: Cell[][]): string {
  const lines = (headers.length > 0 ? [headers.map((header) => header.toUpperCase()), ...rows] : rows).map((row) =>
    row.map((cell) => {
      const text = printable(typeof cell === "object" ? cell.text : String(cell)).replaceAll("\n", " ");
      return { text: typeof cell === "object" ? paint(cell.colour, text) : text, width: widthOf(text) };
    }),
  );
  const widths: number[] = [];
  for (const line of lines)
    line.forEach(({ width }, column) => (widths[column] = Math.max(widths[column] ?? 0, width)));
  const padded = lines.map((line) =>
    line.map(({ text, width }, column) => text + " ".repeat((widths[column] ?? 0) - width)).join("   "),
  );
  return padded.map((line) => line.trimEnd()).join("\n");
}
