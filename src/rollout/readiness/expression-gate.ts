// The readiness of an object whose manifest says, in CEL, when it is ready or has failed.
import {
  conditionOf,
  isConditionStale,
  isStatusStale,
  messageOrReason,
  observedGeneration,
} from "../../api/conditions.ts";
import { isJsonObject, type JsonObject, objectsAt, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import { truncate } from "../../api/text.ts";
import type { Annotations } from "../../release/format/annotations.ts";
import { evaluate, type Evaluation, timeLimitMs } from "../../release/format/cel.ts";
import { expressionKeys } from "../../release/format/expressions.ts";
import { notReady, resourceReasons, sentence, unseenChange } from "./conditions.ts";
import { done, failed, type Verdict } from "./verdict.ts";

/** An expression that ran out of time is not run for this long, on any object, so that it cannot starve the operator. */
const timeoutBackoffMs = 10_000;
const backoffs = new Map<string, number>();

/** `ready-when` replaces `usual`, the verdict by the object's kind. `failed-when` adds to it. */
export function expressionGate(annotations: Annotations, live: KubeObject, usual: Verdict, now: number): Verdict {
  const [readyWhen, failedWhen] = [annotations[expressionKeys.ready], annotations[expressionKeys.failed]];
  const named = conditionsNamedIn(`${readyWhen ?? ""} ${failedWhen ?? ""}`, live);
  if (isStale(live, named)) return unseenChange(live);
  const isSecret = isKind(live, kinds.secret);
  const subject = isSecret ? withoutValues(live) : live;
  // On a Secret, the expression itself may have been filled in with a secret value.
  const quote = (text: string): string => (isSecret ? "…" : truncate(text.replaceAll(/\s+/g, " ").trim(), 200));
  const say = (words: string): string => sentence(live, words, ownMessage(live, named));
  const broken = (key: string, text: string, outcome: Evaluation): Verdict | undefined => {
    const fail = (why: string): Verdict =>
      failed(resourceReasons.expression, sentence(live, `cannot be judged by ${key}`, why), "LaterLevels");
    if (outcome.type === "Timeout") return { ...fail(`it took over ${timeLimitMs} ms`), retryAt: backoffs.get(text) };
    if (outcome.type !== "Error") return undefined;
    return fail(outcome.problem + (outcome.part ? ` in ${quote(outcome.part)}` : ""));
  };

  if (failedWhen !== undefined) {
    const outcome = evaluateUnlessSlow(failedWhen, subject, now);
    if (outcome.type === "Result" && outcome.value)
      return failed(resourceReasons.failed, say(`has failed (${quote(failedWhen)})`), "LaterLevels");
    const verdict = broken(expressionKeys.failed, failedWhen, outcome);
    if (verdict) return verdict;
  }
  if (readyWhen === undefined) return usual;
  const outcome = evaluateUnlessSlow(readyWhen, subject, now);
  if (outcome.type === "Result" && outcome.value) return done;
  if (usual.state === "Failed") return usual;
  const why = outcome.type === "Missing" ? `${quote(outcome.part)} is missing` : `waiting for ${quote(readyWhen)}`;
  return broken(expressionKeys.ready, readyWhen, outcome) ?? notReady(say(`is not ready (${why})`));
}

function evaluateUnlessSlow(text: string, object: KubeObject, now: number): Evaluation {
  if (now < (backoffs.get(text) ?? -Infinity)) return { type: "Timeout" };
  backoffs.delete(text);
  const outcome = evaluate(text, object);
  if (outcome.type === "Timeout") backoffs.set(text, now + timeoutBackoffMs);
  return outcome;
}

function conditionsNamedIn(text: string, live: KubeObject): JsonObject[] {
  const isNamed = (type = ""): boolean => text.includes(`"${type}"`) || text.includes(`'${type}'`);
  return objectsAt(live, "status", "conditions").filter((condition) => isNamed(stringAt(condition, "type")));
}

/**
 * Controllers leave conditions behind that no longer apply, so one current condition is enough to show that the status is.
 * The conditions that the expressions name must all be current.
 */
function isStale(live: KubeObject, named: JsonObject[]): boolean {
  if (isStatusStale(live) || named.some((condition) => isConditionStale(live, condition))) return true;
  if (observedGeneration(live["status"]) !== undefined) return false;
  const dated = objectsAt(live, "status", "conditions").filter(observedGeneration);
  return isWorkload(live) || (dated.length > 0 && dated.every((condition) => isConditionStale(live, condition)));
}

/** An expression sees which keys a Secret has and which are empty. Its result must not let anyone test a value. */
function withoutValues(secret: KubeObject): KubeObject {
  const entries = Object.entries(isJsonObject(secret["data"]) ? secret["data"] : {});
  const hide = (digest: unknown): string => (digest === "" ? "" : "hidden");
  return { ...secret, data: Object.fromEntries(entries.map(([key, digest]) => [key, hide(digest)])) };
}

function ownMessage(live: KubeObject, named: JsonObject[]): string {
  const parts = [conditionOf(live, "Stalled", "True"), ...named, live["status"], conditionOf(live, "Ready")];
  return parts.map((part) => stringAt(part, "message")).find(Boolean) ?? parts.map(messageOrReason).find(Boolean) ?? "";
}
