import { timestamp } from "../../api/conditions.ts";
import { objectKey, type ObjectRef } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { suspendedReason } from "../../api/suspensions.ts";
import { messageOf, truncate } from "../../api/text.ts";
import { maxQuietFailures } from "../../kube/queue.ts";
import { shortGraceMs } from "../readiness/verdict.ts";
import { exemptCommand } from "../remedies.ts";
import { type Entry, keyOf } from "./record.ts";

export const pruneReasons = { failed: "PruneFailed", waiting: "PruneWaiting" } as const;

/** Without `error`, the object is terminating. */
type Problem = { ref: ObjectRef; since: number; failures: number; error?: unknown };

/** The deletions that are refused or that hang, for the status. */
export class PruneProblems {
  readonly #problems = new Map<string, Problem>();
  readonly #suspended = new Map<string, ReportedVerdict>();
  readonly #earlier: Map<string, number>;

  /** Clocks continue from the verdicts that an earlier process reported. */
  constructor(saved: readonly ReportedVerdict[] = []) {
    const own = saved.filter(({ reason }) => reason === pruneReasons.failed || reason === pruneReasons.waiting);
    this.#earlier = new Map(own.map(({ object, since }) => [objectKey(object), Date.parse(since)]));
  }

  get terminating(): ObjectRef[] {
    return [...this.#problems.values()].filter(({ error }) => !error).map(({ ref }) => ref);
  }

  get verdicts(): ReportedVerdict[] {
    const isShown = ({ ref, error, failures }: Problem): boolean =>
      !error || failures > maxQuietFailures || this.#earlier.has(objectKey(ref));
    return [...[...this.#problems.values()].filter(isShown).map(verdictOf), ...this.#suspended.values()];
  }

  add(entry: Entry, ref: ObjectRef, error?: unknown): void {
    const key = keyOf(entry);
    this.#suspended.delete(key);
    const { since = this.#earlier.get(objectKey(ref)) ?? Date.now(), failures = 0 } = this.#problems.get(key) ?? {};
    this.#problems.set(key, { ref, since, error, failures: error ? failures + 1 : 0 });
  }

  addSuspended(entry: Entry, object: ObjectRef): void {
    const { component } = entry;
    const { since = timestamp(Date.now()) } = this.#suspended.get(keyOf(entry)) ?? {};
    const message = `${objectKey(object)} waits to be pruned while ${component ?? "everything"} is suspended`;
    const wait = { state: "Waiting", reason: suspendedReason, holds: "LaterLevels" } as const;
    this.#problems.delete(keyOf(entry));
    this.#suspended.set(keyOf(entry), { ...wait, object, file: "", component, message, since });
  }

  remove(entry: Entry): void {
    this.#suspended.delete(keyOf(entry));
    this.#problems.delete(keyOf(entry));
  }
}

function verdictOf({ ref, since, error }: Problem): ReportedVerdict {
  const remedy = exemptCommand(ref, ["--keep"]);
  const problem = error ? `cannot be pruned: ${truncate(messageOf(error), 1000)}` : "is pruned, but has not gone yet";
  return {
    object: ref,
    file: "",
    state: error ? "Failed" : "Waiting",
    reason: error ? pruneReasons.failed : pruneReasons.waiting,
    message: `${objectKey(ref)} ${problem}. To finish the update without that: ${remedy}`,
    since: timestamp(since),
    failsAt: error ? undefined : timestamp(since + shortGraceMs),
    remedy,
    holds: "LaterLevels",
  };
}
