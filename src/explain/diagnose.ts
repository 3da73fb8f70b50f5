import { kinds } from "../api/kinds.ts";
import { notObservedReason } from "../api/release-state.ts";
import { truncate } from "../api/text.ts";
import { rollbackAdvice } from "../updates/rollback-check.ts";
import type { Cause, Diagnosis, Finding } from "./diagnosis.ts";
import type { ClusterFacts } from "./state.ts";
import { admissionFindings } from "./findings/admission.ts";
import { autoRollbackFindings } from "./findings/auto-rollback.ts";
import { clusterFindings } from "./findings/cluster.ts";
import { conditionFindings } from "./findings/conditions.ts";
import { exemptionFindings } from "./findings/exemptions.ts";
import { withMachines } from "./findings/machines.ts";
import { podFindings } from "./findings/pods.ts";
import { leftoverFindings } from "./findings/pruning.ts";
import { suspensionFindings } from "./findings/suspensions.ts";
import { unawaitedFindings } from "./findings/unawaited.ts";
import { verdictFindings } from "./findings/verdicts.ts";
import { overviewOf } from "./overview/overview.ts";
import { headline, progressText } from "./overview/text.ts";
import { symptomText } from "./evidence/pods.ts";
import { isAlarm, severities } from "./severity.ts";
import { unreadForDiagnosis, withUnreadEvidence } from "./evidence/unread.ts";
import { counted } from "./text.ts";
import { byTime } from "./time.ts";

/** These make operators and workloads fail in turn, and are not themselves caused by them. */
const rootCauses: Cause[] = ["MissingKind", "MissingNamespace", "WriteFailed", "Terminating"];

/** Collects the findings of every source in `findings/`, and puts the likely root cause first. */
export function diagnose(cluster: ClusterFacts): Diagnosis {
  const reported = withMachines(cluster, reportedFindings(cluster));
  const all = [...reported, ...admissionFindings(cluster, reported)];
  const findings = [
    ...(all.length > 0 ? all : podFindings(cluster)),
    ...suspensionFindings(cluster),
    ...autoRollbackFindings(cluster),
    ...unawaitedFindings(cluster),
    ...exemptionFindings(cluster),
    ...leftoverFindings(cluster),
  ]
    .toSorted((a, b) => rank(a) - rank(b) || byTime(a.since, b.since))
    .map((finding) => ({ ...finding, title: titleWithSymptom(finding), seen: truncate(finding.seen, 1500) }));
  const has = (severity: Finding["severity"]): boolean => findings.some((finding) => finding.severity === severity);
  const isUnobserved = cluster.problems.some(({ reason }) => reason === notObservedReason);
  const isPartial = isUnobserved || cluster.gaps.length > 0 || (!cluster.version && cluster.operators.length === 0);
  const atRest = findings.some(({ cause }) => cause === "Suspended") ? "Suspended" : "Healthy";
  const otherwise = isPartial ? "Unknown" : cluster.isRollingOut ? "Progressing" : atRest;
  const state = has("Failing") ? "Failing" : has("Blocked") ? "Blocked" : otherwise;
  const caveat = state === "Healthy" || state === "Progressing" ? caveatOf(cluster, findings) : undefined;
  const omitted = cluster.report?.omitted ?? 0;
  const overflow = omitted > 0 ? [`${counted(omitted, "more verdict")} did not fit in ReleaseState`] : [];
  return {
    format: 1,
    source: cluster.snapshot.source,
    takenAt: new Date(cluster.snapshot.takenAt).toISOString(),
    state,
    summary: summaryOf(cluster, caveat ?? stateText[state]),
    caveat,
    findings: withRollbackAdvice(cluster, withUnreadEvidence(cluster, findings)),
    gaps: [...cluster.gaps, ...overflow],
    unread: unreadForDiagnosis(cluster),
  };
}

/** The findings that the cluster's status gives, before any webhook is looked at. */
export function reportedFindings(cluster: ClusterFacts): Finding[] {
  const fromVerdicts = verdictFindings(cluster);
  return [...clusterFindings(cluster), ...fromVerdicts, ...conditionFindings(cluster, fromVerdicts)];
}

/** The advice goes with the likely root cause, unless a finding on automatic rollback gives it. */
function withRollbackAdvice({ history, releaseState, notRunning }: ClusterFacts, findings: Finding[]): Finding[] {
  const advice = rollbackAdvice({ history, status: releaseState?.status });
  if (!advice || notRunning || findings.some(({ cause }) => cause === "AutoRollback")) return findings;
  const first = findings.find(({ severity, cause }) => severity === "Failing" && cause !== "ReleaseRefused");
  return findings.map((finding) => (finding === first ? { ...finding, next: [...finding.next, advice] } : finding));
}

/** Root causes, and then the rest by severity. Of equal ranks the oldest comes first, and then the release's order holds. */
function rank({ cause, severity, behind }: Finding): number {
  if (cause === "NotRunning" || cause === "NoClusterVersion") return 0;
  if (isAlarm(severity) && cause === "WebhookFailed") return 0;
  if (isAlarm(severity) && rootCauses.includes(cause)) return behind.length > 0 ? 1 : 2;
  return 3 + severities.indexOf(severity);
}

function titleWithSymptom({ title, under }: Finding): string {
  const symptom = under.find((item) => item.symptom && item.symptom !== "NotReady")?.symptom;
  return truncate(title, 300) + (symptom ? `: a pod ${symptomText[symptom]}` : "");
}

export const stateText: Record<Diagnosis["state"], string> = {
  Failing: "failing",
  Blocked: "blocked",
  Progressing: "nothing is in the way",
  Healthy: "all is well",
  Suspended: "nothing is failing, but repair is suspended",
  Unknown: "nothing is wrong in what could be read",
};

/** The notes that a cluster at rest must not have beside "all is well". */
const caveats: [Cause, string][] = [
  ["AdmissionExempt", "nothing is failing, but an admission check may be bypassed"],
  ["Recovered", "nothing is failing now, but something was a moment ago"],
  ["MachinePool", "nothing is failing, but not every node is ready and updated"],
];

/** What to say instead of "all is well", although the release neither fails nor is held up. */
function caveatOf(cluster: ClusterFacts, findings: Finding[]): string | undefined {
  const unwell = findings.filter(({ cause }) => cause === "UnawaitedOperator").length;
  if (unwell > 0)
    return `the release is not held up, but ${counted(unwell, "operator")} ${unwell > 1 ? "are" : "is"} not healthy`;
  const unread = unreadForDiagnosis(cluster);
  if (cluster.isRollingOut)
    return unread.some(({ kind }) => kind === kinds.clusterOperator.kind)
      ? "nothing is in the way in what the dump holds"
      : undefined;
  const noted = caveats.find(([one]) => findings.some(({ cause }) => cause === one))?.[1];
  return noted ?? (unread.length > 0 ? "all is well in what the dump holds" : undefined);
}

function summaryOf(cluster: ClusterFacts, text: string): string {
  const overview = overviewOf(cluster);
  return `${[headline(overview), progressText(overview)].filter(Boolean).join(", ")}: ${text}`;
}
