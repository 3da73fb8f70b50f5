import { dump, load, YAMLException } from "js-yaml";
import { fillEmptyItems } from "./empty-items.ts";
import { splitJsonStream, startsAsJson } from "./json-stream.ts";
import { type Budget, fullBudget, YamlError, YamlLimitError } from "./limits.ts";
import { listenerFor } from "./listener.ts";
import { readingSchema, writingSchema } from "./schema.ts";
import { type Chunk, countLines, type DocumentStarts, lineAt, splitDocuments } from "./split.ts";

/** Only what JSON can hold. */
export type YamlValue = string | number | boolean | null | YamlValue[] | { [key: string]: YamlValue };
export type YamlDocument = { value: YamlValue; line: number };
/** The documents that could be read, and an error for each of the others. Empty documents are left out. */
export type YamlFile = { documents: YamlDocument[]; errors: YamlError[] };

const maxDepth = 200;
const tooDeep = `nesting is deeper than ${maxDepth} levels`;

/** Never quotes the text: js-yaml names aliases and tags, and an unquoted password can look like either. */
function reasonOf({ reason }: YAMLException): string {
  if (reason.startsWith("unidentified alias")) return "an alias has no anchor; quote a value that starts with *";
  if (/\btag\b/.test(reason)) return "a tag is unknown or does not fit its value; quote a value that starts with !";
  if (reason.includes("maxDepth")) return tooDeep;
  if (reason.includes("single document")) return "a second document must start with ---";
  if (/implicit (key|mapping)/.test(reason))
    return "a line is not `key: value`; is a colon missing, or a --- mistyped?";
  if (reason.includes("null byte")) return "the file is binary, or UTF-16 with no byte order mark; save it as UTF-8";
  return reason;
}

/** What pasting and merging leave in a file. The parser fails on another line, with a reason that does not name it. */
const leftovers: [RegExp, string][] = [
  [/^```/m, "a Markdown code fence is left in"],
  [/^<{7} /m, "a merge conflict is left in"],
  [/^[ \t-]*[\w./-]+:\u00A0/m, "a colon is followed by a no-break space; use a plain space"],
];

function syntaxError(error: YAMLException, chunk: Chunk): YamlError {
  for (const [pattern, reason] of leftovers) {
    const at = chunk.text.search(pattern);
    if (at !== -1) return new YamlError(reason, lineAt(chunk, at));
  }
  const line = chunk.text.split("\n")[error.mark?.line ?? 0] ?? "";
  const isUnquoted = error.reason.includes("flow collection") && line.includes("${");
  const reason = isUnquoted ? "inside { } or [ ], a value with ${…} needs quotes around it" : reasonOf(error);
  return new YamlError(reason, chunk.line + (error.mark?.line ?? 0));
}

function parseChunk(chunk: Chunk, budget: Budget): unknown {
  if (startsAsJson(chunk.text)) {
    try {
      return JSON.parse(chunk.text);
    } catch {
      // It may be YAML in flow style. If not, the YAML parser finds the line.
    }
  }
  const text = fillEmptyItems(chunk.text);
  const options = {
    schema: readingSchema,
    // The last of two equal keys wins.
    json: true,
    // js-yaml counts up to two levels more than there are.
    maxDepth: maxDepth + 2,
    // The listener charges merged keys to the budget instead.
    maxTotalMergeKeys: -1,
    listener: listenerFor({ text, line: chunk.line }, budget, text.length > chunk.text.length),
  };
  try {
    return load(text, options);
  } catch (error) {
    throw error instanceof YAMLException ? syntaxError(error, chunk) : error;
  }
}

/** Charges a document to the budget with its aliases expanded, and refuses what JSON cannot hold. */
function checkValue(root: unknown, textLength: number, budget: Budget, line: number): asserts root is YamlValue {
  let size = 0;
  const walk = (value: unknown, depth: number): void => {
    size += typeof value === "string" ? value.length + 1 : 2;
    if (size - textLength > budget.aliasText) throw new YamlLimitError("aliasText", line);
    if (--budget.values < 0) throw new YamlLimitError("values", line);
    if (typeof value === "number" && !Number.isFinite(value))
      throw new YamlError("a number is infinite or not a number, which JSON cannot hold", line);
    if (typeof value !== "object" || value === null) return;
    if (depth >= maxDepth) throw new YamlError(tooDeep, line);
    if (Array.isArray(value)) {
      for (const item of value) walk(item, depth + 1);
      return;
    }
    for (const key in value) {
      if (key === "[object Object]") throw new YamlError("a key is itself a map", line);
      if (key.startsWith("\u00A0\u00A0")) throw new YamlError("a key is indented with no-break spaces", line);
      walk(key, depth);
      walk(Reflect.get(value, key), depth + 1);
    }
  };
  walk(root, 0);
  budget.aliasText -= Math.max(0, size - textLength);
}

function addDocument({ documents, errors }: YamlFile, chunk: Chunk, budget: Budget): void {
  if (--budget.documents < 0) throw new YamlLimitError("documents", chunk.line);
  const start = chunk.text.search(/^[ \t]*[^\s#]/m);
  if (start === -1) return;
  const line = lineAt(chunk, start);
  try {
    const value = parseChunk(chunk, budget) ?? null;
    checkValue(value, chunk.text.length, budget, line);
    if (value !== null) documents.push({ value, line });
  } catch (error) {
    if (!(error instanceof YamlError) || error instanceof YamlLimitError) throw error;
    errors.push(error);
  }
}

/** Reads YAML or JSON as kubectl does. If the budget runs out, the result is that {@link YamlLimitError} alone. */
export function readYamlDocuments(
  text: string,
  { budget = fullBudget(), unmarkedStarts }: { budget?: Budget; unmarkedStarts?: DocumentStarts } = {},
): YamlFile {
  const lines = countLines(text);
  if (lines > budget.lines) return { documents: [], errors: [new YamlLimitError("lines", budget.lines + 1)] };
  budget.lines -= lines;
  const file: YamlFile = { documents: [], errors: [] };
  try {
    for (const chunk of splitDocuments(text, unmarkedStarts))
      for (const part of splitJsonStream(chunk, budget)) addDocument(file, part, budget);
  } catch (error) {
    if (!(error instanceof YamlLimitError)) throw error;
    return { documents: [], errors: [error] };
  }
  return file;
}

/** As {@link readYamlDocuments}, but throws the first {@link YamlError}. */
export function parseYamlDocuments(text: string): YamlDocument[] {
  const { documents, errors } = readYamlDocuments(text);
  if (errors[0]) throw errors[0];
  return documents;
}

/** One YAML document that kubectl reads back as `value`. */
export function toYaml(value: unknown): string {
  return dump(value, { schema: writingSchema, lineWidth: -1, noRefs: true, noArrayIndent: true, quotingType: '"' });
}
