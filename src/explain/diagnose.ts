import { kinds } from "../api/kinds.ts";
import { notObservedReason } from "../api/release-state.ts";
import { truncate } from "../api/text.ts";
import { beneathPods } from "./beneath.ts";
import { clusterFindings } from "./cluster-findings.ts";
import type { Facts } from "./facts.ts";
import type { Cause, Diagnosis, Finding } from "./finding.ts";
import { overviewOf } from "./overview.ts";
import { symptomWords } from "./pods.ts";
import { problemFindings } from "./problem-findings.ts";
import { reportedFindings } from "./reported-findings.ts";
import { objectsOf } from "./snapshot.ts";
import { verdictFindings } from "./verdict-findings.ts";
import { counted, headline, progressText } from "./wording.ts";

/** These make operators and workloads fail in turn, and are not themselves caused by them. */
const fundamental: Cause[] = ["MissingKind", "MissingNamespace", "WriteFailed", "Terminating"];

export function diagnose(facts: Facts): Diagnosis {
  const ofObjects = verdictFindings(facts);
  const all = [
    ...clusterFindings(facts),
    ...problemFindings(facts),
    ...ofObjects,
    ...reportedFindings(facts, ofObjects),
  ];
  const findings = (all.length > 0 ? all : podFindings(facts))
    .toSorted((a, b) => rank(a) - rank(b))
    .map((finding) => ({ ...finding, title: titled(finding), seen: truncate(finding.seen, 1500) }));
  const has = (severity: Finding["severity"]): boolean => findings.some((finding) => finding.severity === severity);
  const isUnobserved = facts.problems.some(({ reason }) => reason === notObservedReason);
  const isPartial = isUnobserved || facts.gaps.length > 0 || (!facts.version && facts.operators.length === 0);
  const well = isPartial ? "Unknown" : facts.mode === "Reconciling" ? "Healthy" : "Progressing";
  const state = has("Failing") ? "Failing" : has("Blocked") ? "Blocked" : well;
  const omitted = facts.report?.omitted ?? 0;
  return {
    format: 1,
    source: facts.snapshot.source,
    takenAt: new Date(facts.snapshot.takenAt).toISOString(),
    state,
    summary: summaryOf(facts, state),
    findings,
    gaps: [...facts.gaps, ...(omitted > 0 ? [`${counted(omitted, "more verdict")} did not fit in ReleaseState`] : [])],
  };
}

/** Equal ranks stay in the order of the release, where an earlier run level underlies a later one. */
function rank({ cause, severity, behind }: Finding): number {
  if (cause === "NotRunning" || cause === "NoClusterVersion") return 0;
  if (severity === "Note") return 6;
  const holds = behind.length > 0 || cause === "Paused";
  if (fundamental.includes(cause)) return holds ? 1 : 2;
  return holds ? 3 : ["ReleaseRefused", "InvalidSpec", "RequestWaiting"].includes(cause) ? 4 : 5;
}

function titled({ title, under }: Finding): string {
  const symptom = under.find((item) => item.symptom && item.symptom !== "NotReady")?.symptom;
  return truncate(title, 300) + (symptom ? `: a pod ${symptomWords[symptom]}` : "");
}

/** For a dump of pods alone. */
function podFindings({ clusterVersion, operators, snapshot }: Facts): Finding[] {
  if (clusterVersion || operators.length > 0) return [];
  return objectsOf(snapshot, kinds.pod).flatMap((pod): Finding[] => {
    const { under, next } = beneathPods(snapshot, [pod], 0);
    const objects = under.slice(0, 1).map(({ object }) => object);
    return objects.map((object) => ({
      severity: "Failing",
      cause: "Pod",
      title: object,
      objects,
      seen: "it is not ready",
      under,
      behind: [],
      next,
    }));
  });
}

const stateWords: Record<Diagnosis["state"], string> = {
  Failing: "failing",
  Blocked: "blocked",
  Progressing: "nothing is in the way",
  Healthy: "all is well",
  Unknown: "nothing is wrong in what could be read",
};

function summaryOf(facts: Facts, state: Diagnosis["state"]): string {
  const overview = overviewOf(facts);
  return `${[headline(overview), progressText(overview)].filter(Boolean).join(", ")}: ${stateWords[state]}`;
}
