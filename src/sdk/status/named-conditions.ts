import { type Condition, findCondition, type NewCondition, timestamp } from "../../api/conditions.ts";
import { objectsAt, sameJson, stringAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import type { TimeConverter } from "../clock.ts";
import type { TimedCondition } from "./union.ts";

const longestMessage = 8_192;

/** The conditions that are stored on a config resource, by anyone. */
export function storedInputs(config: KubeObject | undefined, clock: TimeConverter): TimedCondition[] {
  return objectsAt(config, "status", "conditions").map((condition) => {
    const status = stringAt(condition, "status");
    const wall = Date.parse(stringAt(condition, "lastTransitionTime") ?? "") || 0;
    return {
      type: stringAt(condition, "type") ?? "",
      status: status === "True" || status === "False" ? status : "Unknown",
      reason: stringAt(condition, "reason"),
      message: stringAt(condition, "message"),
      since: clock.toMonotonic(wall),
      lastTransitionTime: timestamp(wall),
    };
  });
}

/** The types that a ClusterOperator's Degraded names. They have served their inertia, and a restart must not hide them. */
export function surfacedTypes(conditions: readonly Condition[] | null | undefined): string[] {
  const degraded = findCondition(conditions, "Degraded");
  if (degraded?.status !== "True") return [];
  const names = (degraded.reason ?? "").split("::").map((part) => part.split("_")[0]);
  return [...names.map((name) => `${name}Degraded`), ...(degraded.message?.match(/^\w+(?=: )/gm) ?? [])];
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
    const input = {
      ...(same ? before.input : { since: now }),
      type,
      status,
      reason: reason || undefined,
      message: text,
    };
    this.#own.set(type, { input, first: same ? before.first : !this.has(type) });
    this.#removed.delete(type);
    return !sameJson(before?.input, input);
  }

  /** Tells whether anything changed. */
  remove(type: string): boolean {
    const changed = !this.#removed.has(type);
    this.#own.delete(type);
    this.#removed.add(type);
    return changed;
  }

  /** Whether this process has set or removed it. */
  has(type: string): boolean {
    return this.#own.has(type) || this.#removed.has(type);
  }

  /**
   * Takes over the times of conditions that an earlier process left with the same status, and gives the others theirs.
   * Of two matches the later in the list holds. Unless `complete`, more may be offered.
   */
  inherit(earlier: readonly TimedCondition[], complete: boolean, clock: TimeConverter): void {
    for (const entry of this.#own.values()) {
      const { type, status } = entry.input;
      for (const match of entry.first ? earlier : []) {
        if (match.type !== type || match.status !== status) continue;
        const { since, lastTransitionTime = entry.input.lastTransitionTime } = match;
        entry.input = { ...entry.input, since, lastTransitionTime };
      }
      entry.input.lastTransitionTime ??= clock.toTimestamp(entry.input.since);
      if (complete) entry.first = false;
    }
  }

  /** These conditions, and those of `stored` that this process has said nothing of. */
  over(stored: readonly TimedCondition[]): TimedCondition[] {
    const others = stored.filter(({ type }) => !this.has(type));
    const own = [...this.#own.values()].map(({ input }) => input);
    return [...others, ...own].toSorted((a, b) => (a.type < b.type ? -1 : 1));
  }
}
