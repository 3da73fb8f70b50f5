import { checkValues } from "../../desired/values/check.ts";
import type { GivenValues } from "../../desired/values/requested.ts";
import { bodyOf, jsonOf, type Manifest } from "../../release/format/release.ts";
import { type Parameter, type Parameters, type ParameterValue, valueProblem } from "../../release/values/parameters.ts";
import {
  mayHaveReferences,
  namesIn,
  referenceTo,
  type Template,
  templatesIn,
} from "../../release/values/references.ts";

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
  "cmVoZWFyc2Fs",
];

/** Fields that the server decodes. Its refusal names neither the field nor the value, so it would look like the release's fault. */
const forms: [path: RegExp, text: RegExp][] = [
  [
    /\.((requests|limits|hard|capacity|overhead)\.[\w./-]+|sizeLimit|averageValue)$/,
    /^\d+(\.\d+)?([KMGTPE]i|[mkMGTPE])?$/,
  ],
  [/\.caBundle$/, /^([A-Za-z\d+/]{4})+$/],
];

function fits(name: string, value: ParameterValue, { path, text }: Template): boolean {
  const [, form] = forms.find(([place]) => place.test(path.join("."))) ?? [];
  return !form || !namesIn(text).includes(name) || form.test(text.replaceAll(referenceTo(name), String(value)));
}

function makeUp(name: string, parameter: Parameter, uses: Template[]): ParameterValue | undefined {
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
  const allowed = candidates.filter((value) => !valueProblem(parameter, value));
  return allowed.find((value) => uses.every((use) => fits(name, value, use))) ?? allowed[0];
}

/**
 * Adds a value for each required parameter that has none. A reference to a Secret counts as none, since that Secret is
 * in some other cluster. Throws if a value is invalid, or if none that fits is found.
 */
export function completeValues(
  parameters: Parameters,
  given: GivenValues,
  manifests: readonly Manifest[] = [],
): { values: GivenValues; madeUp: Map<string, string> } {
  const values = Object.fromEntries(Object.entries(given).filter(([, value]) => typeof value !== "object"));
  const uses = manifests.flatMap((one) => (mayHaveReferences(jsonOf(one)) ? [...templatesIn(bodyOf(one))] : []));
  const madeUp = new Map<string, string>();
  for (const [name, parameter] of Object.entries(parameters)) {
    const value =
      Object.hasOwn(values, name) || parameter.default !== undefined ? undefined : makeUp(name, parameter, uses);
    if (value === undefined) continue;
    values[name] = value;
    madeUp.set(name, String(value));
  }
  const { problems } = checkValues(parameters, values, () => undefined);
  if (problems.length > 0) throw new Error(`${problems.join("; ")}. Give values with --set NAME=VALUE`);
  return { values, madeUp };
}
