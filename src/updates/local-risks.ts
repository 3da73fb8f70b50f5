import type { Risk } from "../api/cluster-version.ts";
import { findCondition } from "../api/conditions.ts";
import { truncate } from "../api/text.ts";
import { longestRiskName, riskUrl } from "./graph.ts";
import type { Alert } from "./prometheus.ts";
import type { JudgedRisk } from "./risks.ts";
import type { UpgradeableSource } from "./upgradeable.ts";

// Risks that come from the cluster's own state, not from the update graph.

const alertReason = "Alert:firing";
const sourceReason = "NotUpgradeable";

/** Alerts below critical that still foretell trouble in pulling images, or in draining and restarting nodes. */
const updateAlerts = new Set([
  "KubeContainerWaiting",
  "KubeNodeNotReady",
  "KubeNodeReadinessFlapping",
  "KubeNodeUnreachable",
  "KubeletHealthState",
  "PodDisruptionBudgetAtLimit",
  "VirtHandlerDaemonSetRolloutFailing",
  "VMCannotBeEvicted",
]);

function localRisk(name: string, reason: string, text: string, url?: string): JudgedRisk {
  const message = truncate(text, 1024);
  return {
    risk: { name: truncate(name, longestRiskName), url: riskUrl(url), message, matchingRules: [{ type: "Always" }] },
    applies: { type: "Applies", status: "True", reason, message },
  };
}

export function sourceRisks(sources: readonly UpgradeableSource[]): JudgedRisk[] {
  return sources.map(({ name, message }) => localRisk(name, sourceReason, message));
}

/** One risk for each name, however many series fire under it, and the same one in whatever order they come. */
export function alertRisks(alerts: readonly Alert[]): JudgedRisk[] {
  const risks = alerts.flatMap(({ labels, annotations }) => {
    const { alertname: name, severity, openShiftUpdatePrecheck } = labels;
    if (!name || !(severity === "critical" || updateAlerts.has(name) || openShiftUpdatePrecheck === "true")) return [];
    const summary = annotations?.["summary"] || annotations?.["description"] || annotations?.["message"];
    const message = `Alert ${name} is firing${summary ? `: ${summary}` : "."}`;
    return [localRisk(name, alertReason, message, annotations?.["runbook_url"])];
  });
  const sorted = risks.toSorted((a, b) => (a.risk.message < b.risk.message ? -1 : 1));
  return [...new Map(sorted.map((judged) => [judged.risk.name, judged])).values()];
}

/** Tells these apart from the graph's risks in a status that has been written. */
export function isLocalRisk({ conditions }: Risk): boolean {
  return [alertReason, sourceReason].includes(findCondition(conditions, "Applies")?.reason ?? "");
}
