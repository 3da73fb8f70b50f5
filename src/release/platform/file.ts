// Reads a platform file, and says where in it a problem is.
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type * as z from "zod";
import { isJsonObject, objectsAt, stringAt, valueAt, type Json } from "../../api/json.ts";
import { YamlError } from "../../yaml/limits.ts";
import { lineFinder, type LineFinder } from "../../yaml/lines.ts";
import { fileParser, type ParsedFile } from "../format/documents.ts";
import { releaseLimits } from "../format/limits.ts";
import { defaultProfile, ReleaseError, type Problem } from "../format/release.ts";
import { platformKind, platformSchema, type PlatformSpec } from "./schema.ts";

export type FieldPath = readonly PropertyKey[];

export type Platform = {
  file: string;
  spec: PlatformSpec;
  /** The default profile is first. */
  profiles: string[];
  /** A path in the file, as seen from the working directory. */
  locate: (path: string) => string;
  problemAt: (field: FieldPath, message: string) => Problem;
};

/** Also true of a file with a mistake in its `apiVersion` or `kind`, so that the error can name that. */
export function looksLikePlatform(value: Json | undefined): boolean {
  const kind = stringAt(value, "kind");
  if (kind === platformKind.kind && stringAt(value, "apiVersion")?.startsWith("keelson.dev")) return true;
  return objectsAt(value, "components").length > 0 && !valueAt(value, "metadata");
}

/** Undefined if `file` is not a platform file. Throws a {@link ReleaseError} if it is an invalid one. */
export function readPlatform(file: string): Platform | undefined {
  const stats = existsSync(file) ? statSync(file) : undefined;
  if (!stats?.isFile() || stats.size > releaseLimits.descriptionBytes) return undefined;
  const parsed = fileParser()(file, readFileSync(file));
  return parsed.documents.some(({ value }) => looksLikePlatform(value)) ? parsePlatform(parsed) : undefined;
}

export function parsePlatform({ file, text, documents, problems }: ParsedFile): Platform {
  if (problems.length > 0) throw new ReleaseError(problems);
  const [first, second] = documents;
  if (second) throw new ReleaseError([{ file, line: second.line, message: "a platform file holds one document" }]);
  const lineOf = linesOf(file, text);
  const problemAt = (field: FieldPath, message: string): Problem => ({
    file,
    line: lineOf(field),
    message: [...nameField(first?.value, field), message].join(": "),
  });
  const result = platformSchema.safeParse(first?.value, { error: wording });
  if (!result.success) {
    const found = result.error.issues.flatMap((issue) => flatten(issue, []));
    throw new ReleaseError(found.map(([field, message]) => problemAt(field, message)));
  }
  const spec = result.data;
  const named = spec.profiles ?? spec.components.flatMap(({ profiles }) => Object.keys(profiles ?? {}));
  const locate = (path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));
  return { file, spec, profiles: [...new Set([defaultProfile, ...named.toSorted()])], locate, problemAt };
}

function linesOf(file: string, text: string): LineFinder {
  try {
    return lineFinder(text);
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new ReleaseError([{ file, line: error.line, message: error.reason }]);
  }
}

/** `component web` and `patches[0].target`, for the path `components.3.patches.0.target`. */
function nameField(root: Json | undefined, field: FieldPath): string[] {
  const components = valueAt(root, "components");
  const component = field[0] === "components" && Array.isArray(components) ? components[Number(field[1])] : undefined;
  const name = stringAt(component, "name");
  const parts = field.slice(name ? 2 : 0).map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`));
  return [name ? `component ${name}` : "", parts.join("").replace(/^\./, "")].filter(Boolean);
}

const typeNames: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "a map",
  record: "a map",
  string: "a string",
};

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is missing";
  if (issue.code === "invalid_value") return `must be ${issue.values.map(String).join(" or ")}`;
  if (issue.code !== "invalid_type") return undefined;
  const isScalar = !isJsonObject(issue.input) && !Array.isArray(issue.input) && issue.input !== null;
  const hint = issue.expected === "string" && isScalar ? "; put it in quotes" : "";
  return `must be ${typeNames[issue.expected] ?? issue.expected}${hint}`;
}

/** Zod nests the issues of keys and unions, and reports all unknown keys as one. */
function flatten(issue: z.core.$ZodIssue, parent: FieldPath): [FieldPath, string][] {
  const field = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") return issue.keys.map((key) => [[...field, key], "there is no such field"]);
  if (issue.code === "invalid_key") return issue.issues.flatMap((inner) => flatten(inner, field));
  if (issue.code !== "invalid_union") return [[field, issue.message]];
  const deeper = issue.errors.find((issues) => issues.some(({ path }) => path.length > 0)) ?? issue.errors[0] ?? [];
  return deeper.flatMap((inner) => flatten(inner, field));
}
