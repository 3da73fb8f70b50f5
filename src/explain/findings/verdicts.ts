import { groupBy } from "../../api/group-by.ts";
import { numberAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey } from "../../api/object.ts";
import { rolloutOf } from "../../api/readiness.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { isSuspended } from "../../api/suspensions.ts";
import { blockedWork } from "./blocked-work.ts";
import type { ClusterFacts, VerdictGroup } from "../state.ts";
import { operatorWorkloads } from "../evidence/namespaces.ts";
import type { Cause, Finding } from "../diagnosis.ts";
import { describeOperator } from "./operator.ts";
import { type Description, describeObjects } from "./object.ts";
import { describePruning } from "./pruning.ts";
import { isAlarm, routineWaits, severityOf, showsFault, troubleSince, worstOf } from "../severity.ts";
import { oldest } from "../time.ts";
import { counted } from "../text.ts";
import { parseWriteFailure } from "../parse-messages.ts";

/** One finding for each cause, however many objects it stops. */
export function verdictFindings(cluster: ClusterFacts): Finding[] {
  const groups = groupBy(
    cluster.verdicts.filter((verdict) => !isSuspended(verdict)),
    causeKey,
  );
  const providers = groups.flat().filter(({ object }) => isKind(object, kinds.crd, kinds.namespace));
  // If the manifest that provides a missing kind or namespace has a verdict too, that verdict is the cause.
  const providerOf = ([{ needProvider }]: VerdictGroup): ReportedVerdict | undefined =>
    providers.find(({ file }) => file === needProvider);
  return groups
    .filter((group) => !providerOf(group))
    .map((group): Finding => {
      const [first] = group;
      const dependants = groups.filter((other) => group.some((verdict) => verdict === providerOf(other)));
      const description = describeOperator(cluster, first) ?? describePruning(first) ?? describeObjects(cluster, group);
      return {
        under: [],
        ...description,
        ...judge(cluster, group, description),
        objects: group.map(({ object }) => objectKey(object)),
        file: (group.length === 1 && first.file) || undefined,
        since: oldest(group.map((verdict) => troubleSince(cluster, verdict))),
        behind: [
          ...dependants.map((other) => `${counted(other.length, "object")} in need of ${other[0].need}`),
          ...blockedWork(cluster, group),
        ],
      };
    });
}

function causeKey(verdict: ReportedVerdict): string {
  if (verdict.reason === "NotObserved") return `unobserved ${verdict.object.kind}`;
  return verdict.need ?? parseWriteFailure(verdict.message)?.error ?? objectKey(verdict.object);
}

/** For an operator that is only starting. */
const startWords: Partial<Record<Cause, string>> = {
  NeverReported: "has not reported yet",
  Unavailable: "is not available yet",
};

/** A fault beneath a wait or a blip makes it unusual. What is usual gets calm words. */
function judge(
  cluster: ClusterFacts,
  group: VerdictGroup,
  { cause, title, under = [] }: Description,
): Pick<Finding, "severity" | "title"> {
  const [first] = group;
  const { object, reason, need } = first;
  const severity = worstOf(group.map((verdict) => severityOf(cluster, verdict)));
  if (isAlarm(severity) || need) return { severity, title };
  const isOperator = reason.startsWith("ClusterOperator");
  if (showsFault(under) || (isOperator && cannotRun(operatorWorkloads(cluster, first))))
    return { severity: first.state === "Failed" ? "Failing" : "Blocked", title };
  if (severity === "Note") return { severity, title: `${title}, so far only briefly` };
  const words = routineWaits[reason] ?? startWords[cause];
  return { severity, title: words ? `${isOperator ? `Operator ${object.name}` : objectKey(object)} ${words}` : title };
}

/** The first workload is the operator's own. */
function cannotRun(workloads: KubeObject[]): boolean {
  return numberAt(workloads[0], "spec", "replicas") === 0 || workloads.some((workload) => rolloutOf(workload).failure);
}
