import type { Risk } from "../api/cluster-version.ts";
import type { ConditionStatus, NewCondition } from "../api/conditions.ts";
import { truncate } from "../api/text.ts";
import { noUrl } from "./graph.ts";
import type { QueryResult } from "./query-cache.ts";
import { isReason } from "./upgradeable.ts";

/** `undefined` while the query has not been asked yet. */
export type QueryLookup = (query: string) => QueryResult | undefined;

export type JudgedRisk = { risk: Risk; applies: NewCondition; pending?: boolean };

const longestMessage = 8192;

/** The first rule that can be evaluated decides. Later rules are not even looked up until the earlier ones have failed. */
export function judgeRisk(risk: Risk, lookup: QueryLookup): JudgedRisk {
  const judged = (status: ConditionStatus, reason: string, message: string): JudgedRisk => ({
    risk,
    applies: { type: "Applies", status, reason, message: truncate(message, longestMessage) },
  });
  const errors: string[] = [];
  for (const { type, promql } of risk.matchingRules) {
    const result = type === "Always" || (promql ? lookup(promql.promql) : { error: `unknown rule type ${type}` });
    if (result === true) return judged("True", "Match", "This cluster is exposed to the risk.");
    if (result === false) return judged("False", "NotMatch", "This cluster is not exposed to the risk.");
    if (!result) return { ...judged("Unknown", "EvaluationFailed", "its query has not been asked yet"), pending: true };
    errors.push(result.error);
  }
  return judged("Unknown", "EvaluationFailed", errors.join("; "));
}

/** The Recommended condition of an update with these risks. Only a risk that is known to apply can be accepted. */
export function recommendation(risks: readonly JudgedRisk[], accepted: readonly string[]): NewCondition {
  const having = (status: ConditionStatus): JudgedRisk[] => risks.filter(({ applies }) => applies.status === status);
  const verdict = (status: ConditionStatus, reason: string, paragraphs: string[]): NewCondition => ({
    type: "Recommended",
    status,
    reason,
    message: truncate(paragraphs.join("\n\n"), longestMessage),
  });
  const exposed = having("True").map(({ risk }) => risk);
  const standing = exposed.filter(({ name }) => !accepted.includes(name));
  const unknown = having("Unknown").map(
    ({ risk, applies }) => `Cannot tell whether ${risk.name} applies (${applies.message}): ${describeRisk(risk)}`,
  );
  const [first, second] = standing;
  if (first) {
    const single = isReason(first.name) ? first.name : "ExposedToRisks";
    return verdict("False", second ? "MultipleReasons" : single, [...standing.map(describeRisk), ...unknown]);
  }
  if (unknown.length > 0) return verdict("Unknown", "EvaluationFailed", unknown);
  if (exposed.length === 0) return verdict("True", "NotExposedToRisks", ["No known risk of this update applies."]);
  const names = exposed.map(({ name }) => name).join(", ");
  return verdict("True", "AllExposedRisksAccepted", [`Every risk that applies has been accepted: ${names}.`]);
}

export function describeRisk({ message, url }: Risk): string {
  return url === noUrl ? message : `${message} ${url}`;
}

/** A hosted control plane shares its Prometheus with others, so the graph's `_id=""` is narrowed to this cluster. */
export function forHostedCluster(query: string, clusterId: string): string {
  return query.replaceAll(/\b_id=""/g, () => `_id=${JSON.stringify(clusterId)}`);
}
