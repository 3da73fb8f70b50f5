import {
  type ClusterOperatorStatus,
  type OperandVersion,
  operatorVersion,
  type RelatedObject,
} from "../../api/cluster-operator.ts";
import { type Condition, findCondition, type NewCondition, stampConditions } from "../../api/conditions.ts";
import { canonicalJson } from "../../api/json.ts";
import { combine, type InertiaRule, type TimedCondition, isGood } from "./union.ts";

/** All that the process knows about itself at one moment. */
export type Facts = {
  inputs: TimedCondition[];
  inertia: readonly InertiaRule[];
  unmanaged: boolean;
  /** Every controller has been through its keys, whether or not it succeeded. */
  tried: boolean;
  /** The controllers, and anything else, whose first success is still awaited. */
  awaited: string[];
  /** What may know of a workload that the operands do not: a failing or new key, or a stale watch. */
  unsettled?: string[];
  version: string;
  operands: (OperandVersion & { rolledOut: boolean })[];
  removeStaleVersions: boolean;
  related: RelatedObject[];
  /** `related` is the whole list. */
  relatedKnown: boolean;
};

export type Composed = {
  status: ClusterOperatorStatus;
  /** The conditions of an earlier process that still stand in for this one's. */
  inherited: Condition[];
};

function pendingOf({ awaited, unsettled = [] }: Facts): string[] {
  return [...new Set([...awaited, ...unsettled])];
}

function versionsOf(facts: Facts, previous: OperandVersion[], waiting: boolean): OperandVersion[] {
  if (facts.unmanaged) return previous;
  // A key that has not succeeded yet may have a workload of any operand.
  const reached = facts.operands.filter(({ rolledOut }) => rolledOut && pendingOf(facts).length === 0);
  const declared = (name: string): boolean => name === "operator" || facts.operands.some((each) => each.name === name);
  const kept = previous.filter(({ name }) => waiting || !facts.removeStaleVersions || declared(name));
  const all = [...kept, ...(waiting ? [] : [{ name: "operator", version: facts.version }]), ...reached];
  return [...new Map(all.map(({ name, version }) => [name, { name, version }])).values()];
}

/** A process that has just started knows too little to report good news, or no news. Bad news goes out at once. */
function stillStands(earlier: Condition, next: NewCondition, facts: Facts): boolean {
  if (facts.unmanaged || earlier.status === "Unknown") return false;
  if (next.reason === "NoData") return facts.awaited.length > 0;
  return !facts.tried && (isGood(next) || (next.status === earlier.status && addsNothing(earlier, next)));
}

function addsNothing(earlier: Condition, next: NewCondition): boolean {
  const known = new Set(earlier.message?.split("\n"));
  return (next.message ?? "").split("\n").every((line) => known.has(line));
}

function distinct(objects: RelatedObject[]): RelatedObject[] {
  const plain = objects.map(({ group, resource, namespace, name }) => ({
    group,
    resource,
    name,
    ...(namespace && { namespace }),
  }));
  return [...new Map(plain.map((object) => [canonicalJson(object), object]))]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([, object]) => object);
}

/** The complete status. `last` is what was composed before, which outlives a wipe of `live`. `now` is monotonic. */
export function composeStatus(facts: Facts, last: Composed, live: ClusterOperatorStatus, now: number): Composed {
  const operands = facts.operands.filter(({ rolledOut }) => !rolledOut).map(({ name }) => `operand ${name}`);
  const awaited = [...pendingOf(facts), ...operands];
  const versions = versionsOf(facts, last.status.versions ?? [], awaited.length > 0);
  const message = `moving to ${facts.version}; waiting for ${awaited.join(", ")}`;
  const progress: TimedCondition =
    operatorVersion({ versions }) === facts.version
      ? { type: "OperatorVersionProgressing", status: "False", since: now }
      : { type: "OperatorVersionProgressing", status: "True", reason: "Waiting", message, since: now };

  const next = combine([...facts.inputs, progress], facts.inertia, now).map((condition): NewCondition =>
    facts.unmanaged ? { type: condition.type, status: "Unknown", reason: "Unmanaged" } : condition,
  );
  const inherited = last.inherited.filter((earlier) =>
    next.some((condition) => condition.type === earlier.type && stillStands(earlier, condition, facts)),
  );
  const conditions = stampConditions(
    [...(live.conditions ?? []), ...(last.status.conditions ?? [])],
    next,
    Date.now(),
  ).map((condition) => findCondition(inherited, condition.type) ?? condition);
  const relatedObjects = distinct([...facts.related, ...((!facts.relatedKnown && last.status.relatedObjects) || [])]);
  return { status: { conditions, ...(versions.length > 0 && { versions }), relatedObjects }, inherited };
}
