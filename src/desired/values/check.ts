// Checks the values that were given against a release's parameters.
import { stringAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { type Parameters, type ParameterValue, valueProblem } from "../../release/values/parameters.ts";
import type { GivenValues, SecretKeyRef } from "./requested.ts";

export type CheckedValues = {
  /** With defaults. It is complete only if there is no problem. */
  parameters: Record<string, ParameterValue>;
  /** One for each parameter that is missing or invalid. None quotes a value. */
  problems: string[];
  /** The names that got their value from `fallback`. */
  restored: string[];
};

/** The keys of other Secrets that the values of these parameters refer to. */
export function secretRefsOf(parameters: Parameters, given: GivenValues): SecretKeyRef[] {
  return Object.entries(given).flatMap(([name, value]) =>
    typeof value === "object" && parameters[name]?.secret ? [value.secretKeyRef] : [],
  );
}

/**
 * A given name that is not a parameter is ignored. `readKey` gives undefined if the Secret or its key does not exist.
 * `fallback` has values for parameters that would otherwise have a problem.
 */
export function checkValues(
  declared: Parameters,
  given: GivenValues,
  readKey: (ref: SecretKeyRef) => string | undefined,
  fallback: CheckedValues["parameters"] = {},
): CheckedValues {
  const checked: CheckedValues = { parameters: {}, problems: [], restored: [] };
  for (const [name, parameter] of Object.entries(declared)) {
    const report = (problem: string): void => {
      const earlier = Object.hasOwn(fallback, name) ? fallback[name] : undefined;
      if (earlier === undefined) return void checked.problems.push(`${name} ${problem}`);
      checked.parameters[name] = earlier;
      checked.restored.push(name);
    };
    const stated = Object.hasOwn(given, name) ? given[name] : parameter.default;
    const ref = typeof stated === "object" ? stated.secretKeyRef : undefined;
    const value = typeof stated === "object" ? readKey(stated.secretKeyRef) : stated;
    const problem = value === undefined ? undefined : valueProblem(parameter, value);
    if (ref && !parameter.secret) report("is not a secret parameter, so it cannot refer to a Secret");
    else if (ref && value === undefined)
      report(`refers to the key ${ref.key} of Secret ${ref.namespace}/${ref.name}, which does not exist`);
    else if (ref && String(value).includes("\uFFFD"))
      report(`refers to the key ${ref.key} of Secret ${ref.namespace}/${ref.name}, which is not UTF-8 text`);
    else if (value === undefined) report(`has no value${parameter.description ? ` (${parameter.description})` : ""}`);
    else if (problem) report(problem);
    else checked.parameters[name] = value;
  }
  return checked;
}

/** The text that `ref` names in its Secret. */
export function keyIn(secret: KubeObject | undefined, { key }: SecretKeyRef): string | undefined {
  const encoded = stringAt(secret, "data", key);
  return encoded === undefined ? undefined : Buffer.from(encoded, "base64").toString();
}

/** Every problem, and how to give those values. `remedy` gets a `NAME=…` for each. */
export function describeProblems(
  declared: Parameters,
  checked: CheckedValues,
  remedy: (assignments: string[]) => string,
): string | undefined {
  if (checked.problems.length === 0) return undefined;
  const names = Object.keys(declared).filter((name) => !Object.hasOwn(checked.parameters, name));
  const assignments = names.map((name) => `${name}=${declared[name]?.secret ? "@FILE" : "…"}`);
  return `${checked.problems.join("; ")}. To give ${names.length > 1 ? "them" : "it"}: ${remedy(assignments)}`;
}
