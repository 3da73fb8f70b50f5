// Label selectors, as `kubectl -l` takes them.
export type Labels = Record<string, string>;
type Test = (labels: Labels) => boolean;

const word = String.raw`[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?`;
const key = `((?:${word}/)?${word})`;
const exists = new RegExp(String.raw`^(!?)\s*${key}$`);
const equals = new RegExp(String.raw`^${key}\s*(!=|==|=)\s*(${word}|)$`);
const among = new RegExp(String.raw`^${key}\s+(in|notin)\s*\((\s*${word}\s*(?:,\s*${word}\s*)*)\)$`);
const compares = new RegExp(String.raw`^${key}\s*([<>])\s*(\d+)$`);

/** An empty selector is an error: it is more often an unset variable than a wish for every cluster. */
export function parseSelector(selector: string): Test {
  const tests = selector.split(/,(?![^(]*\))/).map((text) => {
    const test = parseRequirement(text.trim());
    if (test) return test;
    throw new Error(`"${selector}" is not a label selector, such as "env=prod" or "region in (eu, us),!canary"`);
  });
  return (labels) => tests.every((test) => test(labels));
}

function parseRequirement(text: string): Test | undefined {
  const [, not, present] = exists.exec(text) ?? [];
  if (present) return (labels) => Object.hasOwn(labels, present) === !not;
  const [, name, operator, operand = ""] = equals.exec(text) ?? among.exec(text) ?? compares.exec(text) ?? [];
  if (!name) return undefined;
  const numberIn = (labels: Labels): number => (/^\d+$/.test(labels[name] ?? "") ? Number(labels[name]) : NaN);
  if (operator === "<") return (labels) => numberIn(labels) < Number(operand);
  if (operator === ">") return (labels) => numberIn(labels) > Number(operand);
  const values = operand.split(",").map((value) => value.trim());
  const isNegated = operator === "!=" || operator === "notin";
  return (labels) => values.some((value) => value === labels[name]) !== isNegated;
}
