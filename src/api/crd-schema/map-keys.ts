// A CRD has no schema for the keys of a map, so limits on them become a CEL rule.
import { isVisibleToCel } from "./finish.ts";
import { type Props, refuse, rules } from "./props.ts";

// The API server refuses a CRD if a rule's worst case costs too much. It assumes that a list or map without a limit
// fills a request of 3 MiB.
const requestBytes = 3 * 2 ** 20;
const ruleBudget = 10_000_000;
const crdBudget = 100_000_000;

/** The conditions on a key `k`. There are none for a plain string. */
export function keyConditions(key: Props, path: string): string[] {
  const { minLength, maxLength } = key;
  const patterns = [key, ...(key.allOf ?? [])].flatMap(({ pattern }) => pattern ?? []);
  if (key.type !== "string" || key.anyOf || key[rules] || key.format === "uri")
    refuse(path, "has keys that a CRD cannot check", "Use z.enum(), or z.string() with .regex(), .min() or .max()");
  return [
    ...(minLength ? [`size(k) >= ${Number(minLength)}`] : []),
    ...(maxLength === undefined ? [] : [`size(k) <= ${Number(maxLength)}`]),
    ...patterns.map((pattern) => `k.matches(${JSON.stringify(pattern)})`),
  ];
}

/** `copies` is how often the map can occur in one object, and `spent` is the cost of the rules made so far. */
export function withKeyRule(
  map: Props,
  conditions: string[],
  at: { copies: number; spent: { cost: number } },
): { map: Props } | { cause: string; advice: string } {
  if (!isVisibleToCel(map))
    return {
      cause: "limits its keys, which takes a CEL rule, and CEL cannot read a map of unknown values",
      advice: "Use z.string() for the keys, or give the values a type",
    };
  const perKey = conditions.reduce((sum, condition) => sum + 3 + Math.ceil(condition.length / 4), 4);
  const copies = Number.isFinite(at.copies) ? at.copies : requestBytes / 3;
  const cost = copies * (2 + perKey * (map.maxProperties ?? requestBytes / 7));
  if (cost > ruleBudget || at.spent.cost + cost > crdBudget)
    return {
      cause: "limits its keys, which takes a CEL rule that would cost more than the API server allows",
      advice:
        "Limit the size of this map and those around it with .meta({ maxProperties: 100 }), and of lists around it with .max(100), or use z.string() for the keys",
    };
  at.spent.cost += cost;
  const condition = conditions.join(" && ");
  const rule = { rule: `self.all(k, ${condition})`, message: `every key k must satisfy ${condition}` };
  return { map: { ...map, [rules]: [rule] } };
}
