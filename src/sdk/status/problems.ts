import type { NewCondition } from "../../api/conditions.ts";
import { canonicalJson } from "../../api/json.ts";
import { isCombined, isGood } from "./union.ts";

/** A condition that has its good status while there is no problem, and otherwise lists them, one to a line. */
export function conditionFrom(type: string, reason: string | undefined, problems: string[]): NewCondition {
  const [good, bad] = isGood({ type, status: "True" }) ? (["True", "False"] as const) : (["False", "True"] as const);
  return problems.length > 0 ? { type, status: bad, reason, message: problems.join("\n") } : { type, status: good };
}

/** A type that counts towards no condition of the ClusterOperator has no bad status. */
export function isProblem(condition: NewCondition | null): condition is NewCondition {
  return condition !== null && isCombined(condition.type) && !isGood(condition);
}

/** One condition from those of several keys: the bad ones with all their messages, or else the last. */
export function worstOf(conditions: (NewCondition | null)[]): NewCondition | null {
  const bad = conditions.filter(isProblem).toSorted((a, b) => (canonicalJson(a) < canonicalJson(b) ? -1 : 1));
  const worst = bad.find(({ status }) => status !== "Unknown") ?? bad[0];
  if (!worst) return conditions.at(-1) ?? null;
  return { ...worst, message: [...new Set(bad.flatMap(({ message }) => message || []))].join("\n") };
}
