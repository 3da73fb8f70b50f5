import { groupBy } from "../../api/group-by.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/release-state.ts";
import { isSuspended } from "../../api/suspensions.ts";
import { isFailing } from "../../rollout/readiness/verdict.ts";
import { blockedWork } from "./blocked-work.ts";
import type { ClusterFacts, VerdictGroup } from "../state.ts";
import type { Finding } from "../diagnosis.ts";
import { describeOperator } from "./operator.ts";
import { describeObjects } from "./object.ts";
import { describePruning } from "./pruning.ts";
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
      return {
        severity: severityOf(cluster, group),
        under: [],
        ...(describeOperator(cluster, first) ?? describePruning(first) ?? describeObjects(cluster, group)),
        objects: group.map(({ object }) => objectKey(object)),
        file: (group.length === 1 && first.file) || undefined,
        since: group.map(({ since }) => since).toSorted()[0] || undefined,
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

function severityOf({ snapshot, isRollingOut }: ClusterFacts, group: VerdictGroup): Finding["severity"] {
  if (group.some((verdict) => isFailing(verdict, snapshot.takenAt))) return "Failing";
  // A need with no deadline is met by a later manifest of the release.
  return isRollingOut && group.every(({ need, failsAt }) => need && !failsAt) ? "Note" : "Blocked";
}
