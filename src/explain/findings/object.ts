import { groupOf, objectKey } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { restartNotAllowed } from "../../api/restarts.ts";
import { isWorkload } from "../../api/readiness.ts";
import { shellWord } from "../../api/text.ts";
import { resourceReasons } from "../../rollout/readiness/conditions.ts";
import { isCustomKind } from "../../rollout/readiness/definition.ts";
import { exemptCommand } from "../../rollout/remedies.ts";
import { newerPodRefusal } from "../evidence/events.ts";
import { inspectWorkloads } from "../evidence/workloads.ts";
import { kubectl } from "../kubectl.ts";
import type { ClusterFacts, VerdictGroup } from "../state.ts";
import type { Evidence, Finding } from "../diagnosis.ts";
import { findObject, type Snapshot } from "../snapshot.ts";
import { counted } from "../text.ts";
import { exemptCommandIn, parseDataLoss, parseWriteFailure, shortMessage, withoutAdvice } from "../parse-messages.ts";

export type Description = Pick<Finding, "cause" | "title" | "expected" | "seen" | "next"> & { under?: Evidence[] };

const writeAdvice = new Map([
  [
    "UpdatePayloadResourceForbidden",
    "Check Keelson's permissions, and any quota or admission policy that the message names",
  ],
  [
    "UpdatePayloadResourceInvalid",
    "Correct the manifest in a new release, or set it aside in ClusterVersion's spec.overrides",
  ],
  ["UpdatePayloadClusterError", "Check the API server, and any webhook that the message names"],
]);

/** Describes verdicts that share a cause. Those of a ClusterOperator's gate are described in `operator.ts`. */
export function describeObjects(facts: ClusterFacts, group: VerdictGroup): Description {
  const { snapshot } = facts;
  const [first] = group;
  const { object, reason, message, need, remedy } = first;
  const key = objectKey(object);
  const subject = group.length === 1 ? key : counted(group.length, "object");
  if (need) return describeNeed(need, subject, first);
  const failure = parseWriteFailure(message);
  if (failure?.error) return describeWrite(facts, failure.error, subject, first);
  if (reason === "DataLoss") {
    const { losses, commands } = parseDataLoss(message);
    const title = `${key} is left as it is, or data would be lost`;
    return { cause: "DataLoss", title, seen: losses.join("; "), next: commands };
  }
  const seen = shortMessage(message, key);
  if (/^(Workload|Job)/.test(reason)) return describeWorkload(snapshot, first, seen);
  const inspect = kubectl("get", object, "--output=yaml");
  const resource = describeResource(first, seen);
  if (resource) return resource;
  if (reason === "ResourceContested") {
    const next = [
      `See who sets what: ${inspect} --show-managed-fields`,
      `Stop the other writer, or leave that to it${remedy ? `: ${remedy}` : ""}`,
    ];
    return { cause: "Contested", title: `${key} is being fought over`, expected: "the release's content", seen, next };
  }
  if (reason === "NotObserved") {
    const suspects = "Keelson's permissions, any webhook that the message names, and that the server can list the kind";
    return { cause: "Other", title: `Keelson cannot read ${subject}`, seen, next: [`Check ${suspects}: ${inspect}`] };
  }
  if (reason === restartNotAllowed) {
    const next = [`Allow it, at a time that suits: ${remedy}`];
    return { cause: "Other", title: `The takeover holds back ${key}`, seen, next };
  }
  if (reason === "Terminating") {
    const next = [`Look at its finalizers: ${inspect}`];
    return { cause: "Terminating", title: `${key} is stuck in deletion`, seen, next };
  }
  return { cause: "Other", title: message, seen, next: [`Look at it: ${inspect}`] };
}

function describeResource({ object, reason }: ReportedVerdict, seen: string): Description | undefined {
  const key = objectKey(object);
  if (reason === resourceReasons.expression) {
    const next = [
      "Correct the expression in a new release, or set the object aside in ClusterVersion's spec.overrides",
    ];
    return { cause: "Resource", title: `The readiness of ${key} cannot be judged`, seen, next };
  }
  const hasFailed = reason === resourceReasons.failed;
  if (!hasFailed && reason !== resourceReasons.notReady && reason !== resourceReasons.reconciling) return undefined;
  return {
    cause: "Resource",
    title: `${key} ${hasFailed ? "has failed" : "is not ready"}`,
    expected: "its status says that it is ready",
    seen,
    next: [
      `Look at its status and events: ${kubectl("describe", object)}`,
      "Check that its controller is running, and does not come at a later run level",
      'If it need not be ready, annotate it keelson.dev/wait: "false" in a new release',
    ],
  };
}

function describeWrite(
  { releaseState }: ClusterFacts,
  error: string,
  subject: string,
  { object, reason }: ReportedVerdict,
): Description {
  const exempt = exemptCommandIn(error, exemptCommand(object, []));
  const advice = exempt ? `Keep the object as it is: ${exempt}` : writeAdvice.get(reason);
  const mayBeValue = reason === "UpdatePayloadResourceInvalid" && releaseState?.status.values !== undefined;
  const first = mayBeValue ? ["If it is one of this cluster's values, correct that: keelson values set NAME=…"] : [];
  return {
    cause: "WriteFailed",
    title: `${subject} cannot be written`,
    expected: "the API server accepts the release's content",
    seen: withoutAdvice(error),
    next: [...first, advice ?? "Remove the cause that the server names", "Keelson tries again by itself"],
  };
}

function describeWorkload(snapshot: Snapshot, { object, reason, remedy }: ReportedVerdict, seen: string): Description {
  const key = objectKey(object);
  const live = findObject(snapshot, object);
  const { under, next } = inspectWorkloads(snapshot, live ? [live] : []);
  const refusal = live && newerPodRefusal(snapshot, live);
  // The first line is the workload itself, which the title names already.
  const shared = {
    seen: refusal ? `it ${refusal}` : seen,
    under: under.slice(1).map((item) => ({ ...item, depth: item.depth - 1 })),
    next,
  };
  const expected = "every pod updated and available";
  if (isWorkload(object)) return { ...shared, cause: "Workload", title: `${key} is not rolled out`, expected };
  const job = { ...shared, cause: "Job", expected: "it succeeds" } as const;
  if (reason === "JobOutcomeUnknown") {
    const ways = [`If it is safe to repeat: ${remedy}`, `If it did its work: ${remedy} --skip`];
    return { ...job, title: `${key} has gone, and its outcome is unknown`, next: ways };
  }
  if (reason !== "JobFailed") return { ...job, title: `${key} has not finished` };
  const again = remedy ? [`Once the cause is gone, have it run again: ${remedy}`] : [];
  return { ...job, title: `${key} has failed`, next: [...next, ...again] };
}

function describeNeed(need: string, subject: string, verdict: ReportedVerdict): Description {
  const { object, reason, needProblem: problem = "is missing", needProvider } = verdict;
  const isKindNeed = reason === "UpdatePayloadResourceTypeMissing";
  if (isKindNeed && !isCustomKind(object))
    return {
      cause: "MissingKind",
      title: `The ${need} ${problem}, which stops ${subject}`,
      expected: `the API server serves the ${need}`,
      seen: `${object.apiVersion} is built into Kubernetes, and this cluster's version has removed it or does not enable it`,
      next: [
        `See which version is served: kubectl api-resources ${shellWord(`--api-group=${groupOf(object)}`)}`,
        "Correct the manifest in a new release, or set it aside in ClusterVersion's spec.overrides",
      ],
    };
  const supply = isKindNeed ? "Install its CustomResourceDefinition" : "Create the namespace";
  return {
    cause: isKindNeed ? "MissingKind" : "MissingNamespace",
    title: `The ${need} ${problem}, which stops ${subject}`,
    expected: isKindNeed ? `the API server serves the ${need}` : `the ${need} exists`,
    seen: `it ${problem}; ${needProvider ?? "no manifest of the release"} provides it`,
    next: needProvider
      ? ["Keelson makes it in its turn. If it is being deleted, look at its finalizers"]
      : [`${supply}, or enable the capability that brings it. Keelson then goes on by itself`],
  };
}
