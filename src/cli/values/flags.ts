// Reads `--values`, `--from-secret` and `--set`. No error quotes a value, since any of them may be secret.
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { isJsonObject } from "../../api/json.ts";
import { messageOf } from "../../api/text.ts";
import { checkValues } from "../../desired/values/check.ts";
import { type GivenValues, secretKeyRefSchema } from "../../desired/values/requested.ts";
import { parameterName, type Parameters, valueFromText } from "../../release/values/parameters.ts";
import { decodeText } from "../../yaml/decode.ts";
import { YamlError } from "../../yaml/limits.ts";
import { parseYamlDocuments } from "../../yaml/parse.ts";
import type { ValueFlags } from "./options.ts";

type Assignment = [name: string, value: GivenValues[string]];

/** Gives `current` with the flags' values over it. It throws if one of them is for no parameter. */
export type ValueEdit = (parameters: Parameters, current: GivenValues) => GivenValues;

const readText = async (path: string): Promise<string> =>
  decodeText(await (path === "-" ? buffer(process.stdin) : readFile(path)));

async function readValuesFile(path: string): Promise<Assignment[]> {
  const documents = await readText(path)
    .then(parseYamlDocuments)
    .catch((error: unknown) => {
      throw error instanceof YamlError ? new Error(`${path}:${error.line}: ${error.reason}`) : error;
    });
  return documents.flatMap(({ value: map, line }) => {
    if (!isJsonObject(map)) throw new Error(`${path}:${line}: expected lines of "NAME: VALUE"`);
    return Object.entries(map).map(([name, value]): Assignment => {
      if (!parameterName.test(name)) throw new Error(`${path}: a key is not a name; is a space missing after a colon?`);
      if (value === null) throw new Error(`${path}: ${name} has no value; write "" for an empty one`);
      if (typeof value !== "object") return [name, value];
      const { data } = secretKeyRefSchema.safeParse(value);
      if (data) return [name, data];
      throw new Error(`${path}: ${name} must be a single value, or { secretKeyRef: { namespace, name, key } }`);
    });
  });
}

async function readAssignment(argument: string): Promise<Assignment> {
  const [, name = "", text = ""] = /^([^=]*)=(.*)$/s.exec(argument) ?? [];
  if (!parameterName.test(name)) throw new Error("a value is given as NAME=VALUE, or NAME=@FILE");
  if (!/^@(?!@)/.test(text)) return [name, text.replace(/^@/, "")];
  const content = await readText(text.slice(1)).catch((error: unknown) => {
    // A system error names the path after a comma, and the path may be a password that starts with @.
    const [cause] = messageOf(error).split(",");
    throw new Error(`the file for ${name} cannot be read (${cause}). For a value that starts with @, write @@`);
  });
  // Editors and `echo` end a single line with a newline. Text of several lines, such as PEM, keeps its last one.
  return [name, /^([^\n]*)\n+$/.exec(content)?.[1] ?? content];
}

function parseSecretRef(argument: string): Assignment {
  const [, parameter = "", namespace = "", name = "", key = ""] =
    /^(\w+)=([^/]+)\/([^/]+)\/([^/]+)$/.exec(argument) ?? [];
  if (!parameter) throw new Error("--from-secret takes NAME=NAMESPACE/SECRET/KEY");
  return [parameter, { secretKeyRef: { namespace, name, key } }];
}

/** `others` are further problems to list, so that one attempt shows all that is wrong. */
export function requireParameters(parameters: Parameters, names: readonly string[], others: string[] = []): void {
  const unknown = [...new Set(names)].filter((name) => !Object.hasOwn(parameters, name));
  if (unknown.length === 0) return;
  const known = Object.keys(parameters).join(", ") || "none";
  const problem = `the release has no parameter named ${unknown.join(" or ")}; it has ${known}`;
  throw new Error([problem, ...others].join("\n  "));
}

/** A later value for a name wins, and `--set` wins over a file. */
export async function readValueFlags({ values = [], fromSecret = [], set = [] }: ValueFlags): Promise<ValueEdit> {
  if (values.filter((path) => path === "-").length + set.filter((one) => /^\w+=@-$/.test(one)).length > 1)
    throw new Error("standard input can be read only once");
  const assignments = [
    ...(await Promise.all(values.map(readValuesFile))).flat(),
    ...fromSecret.map(parseSecretRef),
    ...(await Promise.all(set.map(readAssignment))),
  ];
  return (parameters, current) => {
    const typed = assignments.map(([name, value]): Assignment => {
      const parameter = parameters[name];
      return [name, parameter && typeof value === "string" ? valueFromText(parameter, value) : value];
    });
    const values = { ...current, ...Object.fromEntries(typed) };
    const stated = Object.entries(parameters).filter(([name]) => typeof values[name] !== "object");
    const { problems } = checkValues(Object.fromEntries(stated), values, () => undefined);
    requireParameters(
      parameters,
      assignments.map(([name]) => name),
      problems,
    );
    return values;
  };
}
