// Reads the output of kubectl as a shell saves it: perhaps appended to a file, perhaps mixed with warnings.
import { readYamlDocuments, type YamlFile } from "../../yaml/parse.ts";
import { decodeText } from "../../yaml/decode.ts";

/** kubectl prints `apiVersion` within this many bytes of the start. */
const headLength = 4096;

/** Whether `apiVersion` is near the start. Dropping zero bytes makes this work for UTF-16 too. */
export function looksLikeOutput(bytes: Uint8Array): boolean {
  return Buffer.from(bytes.subarray(0, headLength)).toString("latin1").replaceAll("\0", "").includes("apiVersion");
}

function find(pattern: RegExp, text: string, from: number): RegExpExecArray | null {
  pattern.lastIndex = from;
  return pattern.exec(text);
}

/** JSON ends where a word starts a line. YAML ends where its first key comes again, or JSON starts. */
function endOfPart(text: string, start: number): number | undefined {
  const first = find(/^[ \t]*[^\s#]/gm, text, start);
  if (!first || first[0].endsWith("[")) return undefined;
  if (first[0].endsWith("{")) return find(/\n[A-Za-z]/g, text, first.index)?.index;
  const opener = find(/^(?:apiVersion:|kind:|\{)/gm, text.slice(0, first.index + headLength), first.index);
  if (!opener) return undefined;
  if (opener[0] === "{") return opener.index - 1;
  return find(opener[0] === "kind:" ? /\n(?:kind:|\{)/g : /\n(?:apiVersion:|\{)/g, text, opener.index)?.index;
}

/** Output that was appended to a file has no `---`. */
function* appendedParts(text: string): Generator<number> {
  for (let end = endOfPart(text, 0); end !== undefined; end = endOfPart(text, end + 1)) yield end + 1;
}

/** With `2>&1`, the API server's warnings are in the file too. They are blanked, which keeps the line numbers. */
export function readOutput(bytes: Uint8Array): YamlFile {
  const text = decodeText(bytes).replace(/(?<![^\n])Warning: .*/g, "");
  // People redact a value with stars or braces, which YAML would take for an alias or a mapping.
  const quoted = text.replace(/^( *(?:- )?[\w./-]+: )(\*\*[\w*-]*|\{\{[\w .-]*\}\})(?=\r?$)/gm, '$1"$2"');
  return readYamlDocuments(quoted, { unmarkedStarts: appendedParts });
}
