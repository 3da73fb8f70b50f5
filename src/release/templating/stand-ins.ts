// The values that a chart is rendered with in place of a parameter's. They depend on nothing but the parameter.
import RandExp from "randexp";
import { type Parameter, type ParameterValue, valueFromText, valueProblem } from "../values/parameters.ts";
import { sha256 } from "./names.ts";

/** Two unlike values of one form. A chart that accepts one probably accepts the other. */
type Pair = ParameterValue[];

/** Two, so that YAML's double quotes make one of them, and no syntax error. */
export const backslashes = "\\\\";

function word(seed: string, length: number): string {
  const hex = sha256(seed).repeat(Math.ceil(length / 64));
  return hex.slice(0, length).replace(/./g, (digit) => "bcdfghjkmpqrstvw".charAt(Number.parseInt(digit, 16)));
}

function matching(pattern: string, seed: string): string[] {
  try {
    const generator = new RandExp(pattern);
    let draws = 0;
    generator.max = 8;
    generator.randInt = (low, high) =>
      low + (Number.parseInt(sha256(seed + draws++).slice(0, 8), 16) % (high - low + 1));
    // Other signs could break the chart's YAML, so they come last.
    const risk = (text: string): number => Number(!/^[a-z\d][\w./-]*$/i.test(text));
    return Array.from({ length: 40 }, () => generator.gen()).toSorted((a, b) => risk(a) - risk(b));
  } catch {
    // A schema's pattern may use syntax that JavaScript lacks.
    return [];
  }
}

function stringPairs(name: string, { minLength = 0, maxLength = Infinity, pattern }: Parameter): Pair[] {
  const sized = (seed: string, length: number): string => word(seed, Math.min(Math.max(length, minLength), maxLength));
  const [one, other] = [sized(name, 12), sized(`${name} 2`, 17)];
  return [
    [one, other],
    [`${one}.example`, `www.${other}.test`],
    ["137Gi", "2459Mi"],
    ["137s", "29m"],
    [`https://${one}.example`, `https://www.${other}.test/${one}`],
    ["192.0.2.137", "203.0.113.9"],
    ["192.0.2.0/24", "203.0.113.128/25"],
    ["71.37.3", "82.4.59"],
    ["137", "2459"],
    [`${one}@${one}.example`, `${other}@${other}.test`],
    [`/${one}`, `/${other}/${one}`],
    ["37 3 * * *", "9 21 * * 2"],
    pattern === undefined ? [] : matching(pattern, name),
  ];
}

function pairsFor(name: string, parameter: Parameter): Pair[] {
  const { type, minimum, maximum } = parameter;
  if (parameter.enum) return [parameter.enum.toSorted((a, b) => (String(a) < String(b) ? -1 : 1))];
  if (type === "boolean") return [[false, true]];
  if (type === "string") return stringPairs(name, parameter);
  const [low, high] = [minimum ?? (maximum ?? 0) - 100, maximum ?? (minimum ?? 0) + 100];
  const near = [Math.ceil(low), Math.floor(high), Math.ceil(low) + 1, (low + high) / 2];
  return [[0.75, 12.5], [7, 8442], [3, 2], [30_443, 31_080], [137, 64], near];
}

/** What Helm's message about a values schema says that it would accept. Helm 3 and 4 word it differently. */
export function valuesNamedIn(message: string, name: string, parameter: Parameter): ParameterValue[] {
  const all = (pattern: RegExp): string[] => Array.from(message.matchAll(pattern), ([, found = ""]) => found);
  const listed = all(/must be (?:one of(?: the following:)? |(?='))(.+)/g)
    .flatMap((list) => list.split(", "))
    .map((item) => item.replace(/^(['"])(.*)\1$/, "$2"));
  const patterns = all(/does not match pattern '(.*)'/gi).flatMap((text) => [text.replaceAll(backslashes, "\\"), text]);
  const limits = all(/(?:want|equal to|than) (-?[\d,.]*\d)/g).map((text) => Number(text.replaceAll(",", "")));
  const atLimit = (limit: number): ParameterValue[] =>
    parameter.type === "string"
      ? [name, `${name} 2`].map((seed) => word(seed, Math.min(Math.max(limit, 0), 4096)))
      : [limit, limit + 1, limit - 1];
  const usual = (pattern: string): string[] => {
    const texts = stringPairs(name, parameter).flat().map(String);
    try {
      return texts.filter((text) => new RegExp(pattern).test(text));
    } catch {
      return [];
    }
  };
  return [
    ...listed.map((text) => valueFromText(parameter, text)),
    ...patterns.flatMap((pattern) => [...usual(pattern), ...matching(pattern, name).slice(0, 4)]),
    ...limits.flatMap(atLimit),
  ].filter((value) => !valueProblem(parameter, value));
}

/** Values for the first render, best first. The default is last, so that a new default changes no checksum. */
export function firstStandIns(name: string, parameter: Parameter): ParameterValue[] {
  const allows = (value: ParameterValue): boolean => !valueProblem(parameter, value);
  const pairs = pairsFor(name, parameter).map((pair) => pair.filter(allows));
  const values = [...pairs.flatMap((pair) => pair.slice(0, 1)), ...pairs.flatMap((pair) => pair.slice(1, 3))];
  return parameter.default === undefined ? values : [...values, parameter.default];
}

/** Values that the platform file names. The chart must accept each. */
export function statedValues(parameter: Parameter): ParameterValue[] {
  const { type, minimum, maximum } = parameter;
  const stated = [
    parameter.default,
    minimum,
    maximum,
    ...(parameter.enum ?? (type === "boolean" ? [false, true] : [])),
  ];
  return [...new Set(stated)].flatMap((value) => (value === undefined || valueProblem(parameter, value) ? [] : value));
}

/** Values unlike `first`, best first. */
export function otherStandIns(name: string, parameter: Parameter, first: ParameterValue): ParameterValue[] {
  const pairs = pairsFor(name, parameter).map((pair) => pair.filter((value) => !valueProblem(parameter, value)));
  const likeFirst = pairs.find((pair) => pair.includes(first)) ?? [];
  const renumbered = typeof first === "string" ? first.replace(/\d+/g, (digits) => String(Number(digits) + 1)) : first;
  const values = [...likeFirst, renumbered, ...pairs.flatMap((pair) => pair.slice(0, 2).toReversed())];
  return values.filter((value) => value !== first && !valueProblem(parameter, value));
}

/** Values that show what a chart does besides copying. Of each list, the first that the chart accepts is enough. */
export function probes(name: string, parameter: Parameter): ParameterValue[][] {
  const { type, minLength, maxLength, pattern } = parameter;
  const padded = (text: string): string => text + word(name, Math.max(0, (minLength ?? 0) - text.length));
  const longest = Math.min(maxLength ?? 70, 4096);
  const samples = pattern === undefined ? [] : matching(pattern, `${name} 2`).filter((text) => /^[\w./-]+$/.test(text));
  const lists =
    type === "string"
      ? [
          // For lower, replace and urlquery, and to tell where the chart escapes the value.
          [`Zq.x-7_/${backslashes}Wv`, "Zq.x-7_Wv", "Zq7Wv", "zq.x-7.wv", "Zq"].map(padded),
          // For trimPrefix, trimSuffix and splitList, and for the escapes of shells and SQL.
          ["https://zq.example:8443/a@b,c$d*e'f/", "https://zq.example:8443/a@b,c$d*e/", "https://zq.example/"].map(
            padded,
          ),
          // For trunc.
          [word(name, longest), `${word(name, Math.max(0, Math.min(longest - 8, 62)))}.example`],
          minLength === undefined ? [] : [word(name, minLength)],
          // toYaml quotes this.
          ["true"],
          samples.toSorted((a, b) => b.length - a.length).slice(0, 2),
        ]
      : [[1]];
  return lists.map((list) => list.filter((value) => !valueProblem(parameter, value)));
}
