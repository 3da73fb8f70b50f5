import { isJsonObject, stringAt, valueAt, type Json } from "../../api/json.ts";
import { kinds, isKind } from "../../api/kinds.ts";
import { isKubeObject, objectKey, refOf, type KubeObject } from "../../api/object.ts";
import { decodeText } from "../../yaml/decode.ts";
import { fullBudget, YamlError, YamlLimitError } from "../../yaml/limits.ts";
import { readYamlDocuments, type YamlDocument } from "../../yaml/parse.ts";
import { definitionKey } from "./hooks.ts";
import { maxProblems, ReleaseError, type Problem } from "./release.ts";

export type SourceObject = { body: KubeObject; line: number };
/** `text` is what was parsed, and `problems` are its syntax errors. */
export type ParsedFile = { file: string; text: string; documents: YamlDocument[]; problems: Problem[] };
export type ParseFile = (file: string, bytes: Uint8Array, preprocess?: (text: string) => string) => ParsedFile;

/** The warning for a file that is not read as manifests; undefined for one that is. */
export function reasonToIgnore(name: string, content?: { length: number }): string | undefined {
  if (name.startsWith(".")) return "ignored: the file is hidden";
  if (!/\.(ya?ml|json)$/i.test(name)) return "ignored: the name does not end in .yaml, .yml or .json";
  return content?.length === 0 ? "ignored: the file is empty" : undefined;
}

/** A parser for files that share the YAML limits. It throws a {@link ReleaseError} at the first limit that is passed. */
export function fileParser(): ParseFile {
  const budget = fullBudget();
  return (file, bytes, preprocess = String) => {
    const toProblem = (error: YamlError): Problem => {
      const problem = { file, line: error.line, message: error.reason };
      if (error instanceof YamlLimitError) throw new ReleaseError([problem]);
      return problem;
    };
    try {
      const text = preprocess(decodeText(bytes));
      const { documents, errors } = readYamlDocuments(text, { budget });
      return { file, text, documents, problems: errors.map(toProblem) };
    } catch (error) {
      if (!(error instanceof YamlError)) throw error;
      return { file, text: "", documents: [], problems: [toProblem(error)] };
    }
  };
}

/** The documents of a file. Adds its syntax errors to `problems`. */
export function readDocuments(parsed: ParsedFile, problems: Problem[]): YamlDocument[] {
  for (const problem of parsed.problems) problems.push(problem);
  return parsed.documents;
}

/** The items of a `List` or of a typed list such as `ConfigMapList`, whose items may leave their kind out. */
function* unwrap(value: Json): Generator<Json, void, void> {
  const kind = stringAt(value, "kind");
  const items = valueAt(value, "items");
  if (!kind?.endsWith("List") || !(Array.isArray(items) || items === null)) return yield value;
  const implied = kind === "List" ? {} : { apiVersion: stringAt(value, "apiVersion"), kind: kind.slice(0, -4) };
  for (const item of items ?? []) yield* unwrap(isJsonObject(item) ? { ...implied, ...item } : item);
}

function textProblems(value: Json, path: string[], required: boolean): string[] {
  const found = valueAt(value, ...path) ?? "";
  if (typeof found !== "string") return [`${path.join(".")} must be a string; put it in quotes`];
  return required && found === "" ? [`${path.join(".")} is missing`] : [];
}

function mapProblems(value: Json, name: string): string[] {
  const map = valueAt(value, "metadata", name) ?? {};
  if (!isJsonObject(map)) return [`metadata.${name} must be a map`];
  return Object.keys(map).flatMap((key) => textProblems(value, ["metadata", name, key], false));
}

function envelopeProblems(value: Json): string[] {
  if (!isJsonObject(value))
    return [`expected an object, but found a ${Array.isArray(value) ? "list" : "single value"}`];
  return [
    ...[["apiVersion"], ["kind"], ["metadata", "name"]].flatMap((path) => textProblems(value, path, true)),
    ...textProblems(value, ["metadata", "namespace"], false),
    ...mapProblems(value, "labels"),
    ...mapProblems(value, "annotations"),
  ];
}

/** The path of a 64-bit integer that a JavaScript number may have rounded. */
function inexactInteger(value: Json | undefined): string[] | undefined {
  if (typeof value === "number") return Math.abs(value) >= 2 ** 53 && Math.abs(value) <= 2 ** 64 ? [] : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const path = inexactInteger(item);
    if (path) return [key, ...path];
  }
  return undefined;
}

/** The Kubernetes objects in a file. Anything else in it is added to `problems`. */
export function readObjects(parsed: ParsedFile, problems: Problem[]): SourceObject[] {
  const { file } = parsed;
  const objects: SourceObject[] = [];
  const firstLines = new Map<string, number>();
  for (const { value, line } of readDocuments(parsed, problems)) {
    const report = (message: string): number => problems.push({ file, line, message });
    for (const body of unwrap(value)) {
      if (problems.length >= maxProblems) return objects;
      const messages = envelopeProblems(body);
      messages.forEach(report);
      if (messages.length > 0 || !isKubeObject(body)) continue;
      const key = objectKey(refOf(body));
      const definition = definitionKey(key, body.metadata.annotations);
      if (firstLines.has(definition)) report(`${key} is already defined on line ${firstLines.get(definition)}`);
      else firstLines.set(definition, line);
      // The API server also holds the bounds in a CRD's schema as floats, so rounding them is harmless.
      const inexact = isKind(body, kinds.crd) ? undefined : inexactInteger(body);
      if (inexact) report(`${inexact.join(".")} is 2^53 or more, and cannot be read exactly`);
      objects.push({ body, line });
    }
  }
  return objects;
}
