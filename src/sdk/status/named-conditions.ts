import { type Condition, findCondition, type NewCondition } from "../../api/conditions.ts";
import { objectsAt, sameJson, stringAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import type { TimedCondition } from "./union.ts";

const longestMessage = 8_192;

/** The conditions that are stored on a config resource, by anyone. */
export function storedInputs(config: KubeObject | undefined): TimedCondition[] {
  return objectsAt(config, "status", "conditions").map((condition) => {
    const status = stringAt(condition, "status");
    return {
      type: stringAt(condition, "type") ?? "",
      status: status === "True" || status === "False" ? status : "Unknown",
      reason: stringAt(condition, "reason"),
      message: stringAt(condition, "message"),
      since: Date.parse(stringAt(condition, "lastTransitionTime") ?? "") || 0,
    };
  });
}

/** The inputs that a ClusterOperator's Degraded names. They have served their inertia, and a restart must not hide them. */
export function surfacedInputs(conditions: readonly Condition[] | null | undefined): TimedCondition[] {
  const degraded = findCondition(conditions, "Degraded");
  if (degraded?.status !== "True") return [];
  const names = (degraded.reason ?? "").split("::").map((part) => part.split("_")[0]);
  const types = [...names.map((name) => `${name}Degraded`), ...(degraded.message?.match(/^\w+(?=: )/gm) ?? [])];
  return types.map((type) => ({ type, status: "True", since: 0 }));
}

/** The named conditions of this process. */
export class NamedConditions {
  /** `first` holds while the condition has its first status, whose time an earlier process may know better. */
  readonly #own = new Map<string, { input: TimedCondition; first: boolean }>();
  readonly #removed = new Set<string>();

  /** Tells whether anything changed. */
  set({ type, status, reason, message }: NewCondition, now: number): boolean {
    const before = this.#own.get(type);
    const same = before?.input.status === status;
    const text = message ? truncate(message, longestMessage) : undefined;
    const input = { type, status, reason: reason || undefined, message: text, since: same ? before.input.since : now };
    this.#own.set(type, { input, first: same ? before.first : !before });
    this.#removed.delete(type);
    return !sameJson(before?.input, input);
  }

  remove(type: string): void {
    this.#own.delete(type);
    this.#removed.add(type);
  }

  /** Takes over the times of conditions that an earlier process left with the same status. */
  inherit(earlier: readonly TimedCondition[]): void {
    for (const entry of this.#own.values()) {
      const { type, status } = entry.input;
      const match = entry.first && earlier.find((each) => each.type === type && each.status === status);
      if (match) entry.input = { ...entry.input, since: match.since };
      entry.first = false;
    }
  }

  /** These conditions, and those of `stored` that this process has said nothing of. */
  over(stored: readonly TimedCondition[]): TimedCondition[] {
    const others = stored.filter(({ type }) => !this.#own.has(type) && !this.#removed.has(type));
    const own = [...this.#own.values()].map(({ input }) => input);
    return [...others, ...own].toSorted((a, b) => (a.type < b.type ? -1 : 1));
  }
}
