import type { NewCondition } from "../../api/conditions.ts";
import { isGood } from "./union.ts";

/** A condition that has its good status while there is no problem, and otherwise lists them, one to a line. */
export function conditionFrom(type: string, reason: string | undefined, problems: string[]): NewCondition {
  const [good, bad] = isGood({ type, status: "True" }) ? (["True", "False"] as const) : (["False", "True"] as const);
  return problems.length > 0 ? { type, status: bad, reason, message: problems.join("\n") } : { type, status: good };
}
