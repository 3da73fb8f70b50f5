import { checkValues } from "../../desired/values/check.ts";
import type { GivenValues } from "../../desired/values/requested.ts";
import { type Parameter, type Parameters, type ParameterValue, valueProblem } from "../../release/values/parameters.ts";

/** The names and addresses are reserved for examples. */
const texts = [
  "rehearsal",
  "rehearsal.example",
  "https://rehearsal.example",
  "admin@rehearsal.example",
  "192.0.2.1",
  "192.0.2.0/24",
  "1Gi",
  "1",
];

function makeUp(parameter: Parameter): ParameterValue | undefined {
  const { minimum = 1, maximum = 1, minLength = 0, maxLength } = parameter;
  const sized = texts.map((text) => text.padStart(minLength, text[0]).slice(0, maxLength));
  const candidates = [
    ...(parameter.enum ?? []),
    ...texts,
    ...sized,
    1,
    Math.ceil(minimum),
    Math.floor(maximum),
    minimum,
    maximum,
    false,
  ];
  return candidates.find((value) => !valueProblem(parameter, value));
}

/**
 * Adds a value for each required parameter that has none. A reference to a Secret counts as none, since that Secret is
 * in some other cluster. Throws if a value is invalid, or if none that fits is found.
 */
export function completeValues(
  parameters: Parameters,
  given: GivenValues,
): { values: GivenValues; madeUp: Map<string, string> } {
  const values = Object.fromEntries(Object.entries(given).filter(([, value]) => typeof value !== "object"));
  const madeUp = new Map<string, string>();
  for (const [name, parameter] of Object.entries(parameters)) {
    const value = Object.hasOwn(values, name) || parameter.default !== undefined ? undefined : makeUp(parameter);
    if (value === undefined) continue;
    values[name] = value;
    madeUp.set(name, String(value));
  }
  const { problems } = checkValues(parameters, values, () => undefined);
  if (problems.length > 0) throw new Error(`${problems.join("; ")}. Give values with --set NAME=VALUE`);
  return { values, madeUp };
}
