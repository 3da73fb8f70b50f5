// Checks and evaluates CEL over one Kubernetes object.
import { type Context, createContext, runInContext } from "node:vm";
import type * as Cel from "@marcbachmann/cel-js";
import { isJsonObject, type Json } from "../../api/json.ts";
import { library } from "../../api/libraries.ts";
import type { KubeObject } from "../../api/object.ts";
import { codeOf, truncate } from "../../api/text.ts";

/** `part` is a piece of the expression's text. No outcome holds anything of the object, which may be secret. */
export type Evaluation =
  | { type: "Result"; value: boolean }
  | { type: "Missing"; part: string }
  | { type: "Error"; problem: string; part?: string }
  | { type: "Timeout" };

/** CEL always ends, but nested loops and a regular expression that backtracks can take hours. */
export const timeLimitMs = 200;

/** Flux names an object's fields, a CRD's rules say `self`, and an admission policy says `object`. */
const mapFields = ["metadata", "spec", "status", "data"];
const variables = [...mapFields, "apiVersion", "kind", "self", "object"];

const arithmetic: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
};

let loaded: { environment: Cel.Environment; timed: Context } | undefined;

/** Most releases have no expression, and never load the library. */
function load(): NonNullable<typeof loaded> {
  if (loaded) return loaded;
  const { Environment } = library("cel");
  const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
  for (const name of variables) environment.registerVariable(name, "dyn");
  // A field that holds a fraction may also hold a whole number, which is then an int.
  for (const [operator, apply] of Object.entries(arithmetic))
    for (const signature of [`int ${operator} double: double`, `double ${operator} int: double`])
      environment.registerOperator(signature, (a: unknown, b: unknown) => apply(Number(a), Number(b)));
  return (loaded = { environment, timed: createContext() });
}

/** Why the text is not a condition on an object, in words that follow its name. */
export function celProblem(text: string): string | undefined {
  if (text.trim() === "") return "is empty";
  const { environment } = load();
  const { type, error } = environment.check(text);
  if (type === "dyn" && environment.parse(text).ast.op in arithmetic)
    return "ends in arithmetic, and must give true or false";
  if (!error) return type === "bool" || type === "dyn" ? undefined : `gives ${type}, and must give true or false`;
  const place = error.range ? ` at character ${error.range.start + 1}` : "";
  const hint = error.code === "unknown_variable" ? `. The variables are ${variables.join(", ")}` : "";
  return `is not valid CEL${place}: ${error.summary}${hint}`;
}

/** JSON has one kind of number, which the library would take for a double. */
function withIntegers(value: Json | undefined): unknown {
  if (typeof value === "number") return Number.isInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(withIntegers);
  if (!isJsonObject(value)) return value;
  // In a plain object, a key such as `constructor` would hide its type from the library.
  return new Map(
    Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : [[key, withIntegers(item)]])),
  );
}

export function evaluate(text: string, object: KubeObject): Evaluation {
  if (celProblem(text)) return { type: "Error", problem: 'it is not valid CEL; see "keelson release lint"' };
  const { environment, timed } = load();
  const [self, expression] = [withIntegers(object), environment.parse(text)];
  const scope: Record<string, unknown> = { apiVersion: object.apiVersion, kind: object.kind, self, object: self };
  for (const name of mapFields) scope[name] = withIntegers(object[name] ?? {});
  let value: unknown;
  timed["run"] = (): void => void (value = expression(scope));
  try {
    runInContext("run()", timed, { timeout: timeLimitMs });
    if (typeof value === "boolean") return { type: "Result", value };
    return { type: "Error", problem: "the result is neither true nor false" };
  } catch (error) {
    return outcomeOf(error, text);
  } finally {
    timed["run"] = undefined;
  }
}

/** The library's messages quote values, so only the code and the place are used. */
function outcomeOf(error: unknown, text: string): Evaluation {
  if (isJsonObject(error) && error["code"] === "ERR_SCRIPT_EXECUTION_TIMEOUT") return { type: "Timeout" };
  const code = codeOf(error);
  const node: unknown = error instanceof Error && "node" in error ? error.node : undefined;
  const { start, end } = isJsonObject(node) ? node : {};
  const part = typeof start === "number" && typeof end === "number" ? truncate(text.slice(start, end), 200) : undefined;
  if (["no_such_key", "index_out_of_bounds", "optional_value_missing"].includes(code))
    return { type: "Missing", part: part ?? "a field" };
  if (code === "no_such_overload") return { type: "Error", problem: "a value has the wrong type", part };
  return { type: "Error", problem: code.replaceAll("_", " ") || "an internal error", part };
}
