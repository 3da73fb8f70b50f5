import { missingConditions, operatorVersion, unreportedVersions } from "../../api/cluster-operator.ts";
import { findCondition } from "../../api/conditions.ts";
import { valueAt } from "../../api/json.ts";
import { refOf } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { withholdIn } from "../../release/values/withhold.ts";
import { undoneByRollback } from "../../updates/rollback.ts";
import type { Evidence } from "../diagnosis.ts";
import { extensionEntries } from "../evidence/extension.ts";
import { inspectPods, inspectWorkloads } from "../evidence/workloads.ts";
import { kubectl } from "../kubectl.ts";
import type { ClusterFacts } from "../state.ts";
import type { Operator } from "../parse-snapshot.ts";
import type { Description } from "./object.ts";
import { type OperatorTrouble, operatorTrouble } from "../operator-health.ts";
import { operatorPods, operatorWorkloads } from "../evidence/namespaces.ts";

type Summary = Pick<Description, "title" | "expected" | "seen">;

/** Describes a verdict of a ClusterOperator's gate. Returns `undefined` for any other, such as a failed write. */
export function describeOperator(cluster: ClusterFacts, verdict: ReportedVerdict): Description | undefined {
  const { name } = verdict.object;
  const operator = cluster.operators.find((one) => one.name === name);
  const cause = operator && operatorTrouble(verdict.reason, operator.status);
  if (!cause) return undefined;
  const workloads = operatorWorkloads(cluster, verdict);
  // An Insights archive has pods, and no workloads.
  const { under, next, healthy } =
    workloads.length > 0
      ? inspectWorkloads(cluster.snapshot, workloads)
      : inspectPods(cluster.snapshot, operatorPods(cluster, name), 0);
  const mayHang = healthy && (cause === "NeverReported" || cause === "PartialConditions") && workloads[0];
  const { title, ...summary } = summaryOf(
    cause,
    operator.status,
    verdict,
    undoneByRollback(cluster.history).length > 0,
  );
  const restart = "It looks healthy, so it may hang or fail to write its status. Restart it";
  if (mayHang) next.push(`${restart}: ${kubectl("rollout restart", refOf(mayHang))}`);
  next.push(`Read all that it reports: ${kubectl("get", verdict.object, "--output=yaml")}`);
  return {
    cause,
    title: `Operator ${name} ${title}`,
    ...summary,
    under: [...under, ...extensionLines(cluster, operator)],
    next,
  };
}

/** Nothing is shown of a live cluster with values until it is known which of them to mask. */
function extensionLines({ snapshot, releaseState }: ClusterFacts, { object }: Operator): Evidence[] {
  if (snapshot.origin === "Live" && releaseState?.status.values && !snapshot.withheld) return [];
  const extension = withholdIn(valueAt(object, "status", "extension"), snapshot.withheld ?? []);
  return extensionEntries(extension).map(([key, text]) => ({ depth: 0, object: `status.extension ${key}:`, text }));
}

function summaryOf(
  cause: OperatorTrouble,
  status: Operator["status"],
  verdict: ReportedVerdict,
  isBack: boolean,
): Summary {
  const all = "the conditions Available, Progressing and Degraded";
  const shown = (type: string): string => {
    const found = findCondition(status.conditions, type);
    return `${type}=${found?.status}${found?.reason ? ` (${found.reason})` : ""}${found?.message ? `: ${found.message}` : ""}`;
  };
  if (cause === "NeverReported")
    return { title: "has never reported", expected: `a version, and ${all}`, seen: "no version and no condition" };
  if (cause === "PartialConditions") {
    const present = (status.conditions ?? []).map((condition) => `${condition.type}=${condition.status}`);
    const title = `reports only some conditions, and lacks ${missingConditions(status).join(", ")}`;
    return { title, expected: all, seen: present.length > 0 ? `only ${present.join(", ")}` : "no condition" };
  }
  if (cause === "Unavailable") return { title: "is unavailable", expected: "Available=True", seen: shown("Available") };
  if (cause === "Degraded") return { title: "is degraded", expected: "Degraded=False", seen: shown("Degraded") };

  const outdated = unreportedVersions(verdict.awaitedVersions ?? [], status);
  const versions = (side: "seen" | "version"): string =>
    outdated.map((operand) => `${operand.name} ${operand[side] ?? "not reported"}`).join(", ");
  const old = outdated.some(({ name }) => name === "operator") && operatorVersion(status);
  const progressing = findCondition(status.conditions, "Progressing") ? `; ${shown("Progressing")}` : "";
  return {
    title: old
      ? `is still at the ${isBack ? "abandoned" : "old"} version ${old}`
      : `has not reported the ${isBack ? "earlier" : "new"} version`,
    expected: versions("version") || undefined,
    seen: (versions("seen") || verdict.message) + progressing,
  };
}
