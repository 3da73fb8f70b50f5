import { objectKey } from "../api/object.ts";
import type { ReportedVerdict } from "../api/release-state.ts";
import { isWorkload } from "../api/readiness.ts";
import { beneath } from "./beneath.ts";
import { kubectl } from "./commands.ts";
import type { Facts, VerdictGroup } from "./facts.ts";
import type { Finding } from "./finding.ts";
import { findObject, type Snapshot } from "./snapshot.ts";
import { counted } from "./wording.ts";
import { parseWriteFailure } from "./write-failure.ts";

type Words = Pick<Finding, "cause" | "title" | "expected" | "seen" | "next"> & Partial<Pick<Finding, "under">>;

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

/** What to tell the user of any verdicts but those of an operator's gate. */
export function verdictWords({ snapshot }: Facts, group: VerdictGroup): Words {
  const [first] = group;
  const { object, reason, message, need, remedy } = first;
  const key = objectKey(object);
  const subject = group.length === 1 ? key : counted(group.length, "object");
  if (need) return needWords(need, subject, first);
  const refusal = parseWriteFailure(message)?.refusal;
  if (refusal) return writeWords(refusal, subject, reason);
  const seen = message.replace(`${key} `, "it ").replace(/\. To (?:run it again|leave that to them): .*/s, "");
  if (reason === "DataLoss") {
    const [, ...lines] = message.split("\n");
    const commands = message.match(/(?:To go ahead|To keep that): .*/g) ?? [];
    const losses = lines.filter((line) => line.startsWith("- ")).map((line) => line.slice(2));
    return {
      cause: "DataLoss",
      title: `${key} is left as it is, or data would be lost`,
      seen: losses.join("; "),
      next: commands,
    };
  }
  if (/^(Workload|Job)/.test(reason)) return workloadWords(snapshot, first, seen);
  const inspect = kubectl("get", object, "--output=yaml");
  if (reason === "ResourceContested") {
    const next = [
      `See who sets what: ${inspect} --show-managed-fields`,
      `Stop the other writer, or leave that to it${remedy ? `: ${remedy}` : ""}`,
    ];
    return { cause: "Contested", title: `${key} is being fought over`, expected: "the release's content", seen, next };
  }
  if (reason === "NotObserved") {
    const next = [
      `Check Keelson's permissions, any webhook that the message names, and that the server can list the kind: ${inspect}`,
    ];
    return { cause: "Other", title: `Keelson cannot read ${subject}`, seen, next };
  }
  if (reason === "Terminating") {
    const next = [`Look at its finalizers: ${inspect}`];
    return { cause: "Terminating", title: `${key} is stuck in deletion`, seen, next };
  }
  return { cause: "Other", title: message, seen, next: [`Look at it: ${inspect}`] };
}

function writeWords(refusal: string, subject: string, reason: string): Words {
  const exempt = /keelson exempt .*/.exec(refusal)?.[0];
  const advice = exempt ? `Keep the object as it is: ${exempt}` : writeAdvice.get(reason);
  return {
    cause: "WriteFailed",
    title: `${subject} cannot be written`,
    expected: "the API server accepts the release's content",
    seen: refusal,
    next: [advice ?? "Remove the cause that the server names", "Keelson tries again by itself"],
  };
}

function workloadWords(snapshot: Snapshot, { object, reason, remedy }: ReportedVerdict, seen: string): Words {
  const key = objectKey(object);
  const live = findObject(snapshot, object);
  const { under, next } = beneath(snapshot, live ? [live] : []);
  // The first line is the workload itself, which the finding has named.
  const shared = { seen, under: under.slice(1).map((item) => ({ ...item, depth: item.depth - 1 })), next };
  if (isWorkload(object))
    return {
      ...shared,
      cause: "Workload",
      title: `${key} is not rolled out`,
      expected: "every pod updated and available",
    };
  const job = { ...shared, cause: "Job", expected: "it succeeds" } as const;
  if (reason === "JobOutcomeUnknown") {
    const ways = [`If it is safe to repeat: ${remedy}`, `If it did its work: ${remedy} --skip`];
    return { ...job, title: `${key} has gone, and its outcome is unknown`, next: ways };
  }
  if (reason !== "JobFailed") return { ...job, title: `${key} has not finished` };
  const again = remedy ? [`Once the cause is gone, have it run again: ${remedy}`] : [];
  return { ...job, title: `${key} has failed`, next: [...next, ...again] };
}

function needWords(need: string, subject: string, verdict: ReportedVerdict): Words {
  const { needProblem: problem = "is missing", needProvider } = verdict;
  const isKindNeed = need.startsWith("kind ");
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
