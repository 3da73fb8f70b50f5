// ClusterVersion's own account, read from upstream's sentences. It is all that upstream leaves of a failed write.
import { type Condition, findCondition } from "../api/conditions.ts";
import { groupBy } from "../api/group-by.ts";
import { clusterFinding, fromCondition } from "./cluster-version-words.ts";
import type { Facts } from "./facts.ts";
import type { Finding } from "./finding.ts";
import { counted } from "./wording.ts";
import { parseWriteFailure, type WriteFailure } from "./write-failure.ts";

/** What ClusterVersion says, where `found` does not cover it. */
export function reportedFindings({ clusterVersion, report, state }: Facts, found: Finding[]): Finding[] {
  if (report && found.length > 0) return [];
  const conditions = clusterVersion?.status.conditions;
  const [failing, progressing] = [findCondition(conditions, "Failing"), findCondition(conditions, "Progressing")];
  const problems = (state?.status.problems ?? []).map(({ message }) => message);
  if (failing?.status === "True") return failureFindings(failing, found, problems);
  const waits = progressing?.status === "True" && /waiting (up to|on) /.test(progressing.message ?? "");
  if (!waits || report || found.length > 0) return [];
  const title = "The update is waiting";
  return [clusterFinding({ severity: "Blocked", cause: "Other", title, ...fromCondition(progressing) })];
}

/** The operator's own `problems` have their findings already. */
function failureFindings(failing: Condition, found: Finding[], problems: string[]): Finding[] {
  const { seen, since } = fromCondition(failing);
  const errors = seen
    .replace(/^Multiple errors are preventing progress:\s*\* /, "")
    .split("\n* ")
    .filter((line) => !namesOperatorOf(found, line) && !problems.includes(line))
    .map((line) => ({ line, write: parseWriteFailure(line) }));
  return groupBy(errors, ({ line, write }) => (write ? sharedCause(write) : line)).map((group) => {
    const [{ line, write }] = group;
    if (!write) return clusterFinding({ cause: "Other", title: "ClusterVersion is failing", seen: line, since });
    const objects = group.flatMap((error) => (error.write ? `${error.write.kind} ${error.write.name}` : []));
    const subject = objects.length === 1 ? objects[0] : counted(objects.length, "object");
    const shared = { objects, seen: write.refusal, since };
    if (!isUnserved(write))
      return clusterFinding({ ...shared, cause: "WriteFailed", title: `${subject} cannot be written` });
    return clusterFinding({
      ...shared,
      cause: "MissingKind",
      title: `The kind ${write.kind} is not served, which stops ${subject}`,
      next: ["Restore its CustomResourceDefinition, or its API server"],
    });
  });
}

function namesOperatorOf(found: Finding[], line: string): boolean {
  if (!/^(Cluster operators?|Some cluster operators) /.test(line)) return false;
  const words = line.split(/[\s,]+/);
  return found.some(({ objects }) => objects.some((key) => words.includes(key.split(" ")[1] ?? "")));
}

function isUnserved({ refusal }: WriteFailure): boolean {
  return refusal.includes("does not recognize this resource");
}

function sharedCause(write: WriteFailure): string {
  return isUnserved(write) ? `kind ${write.kind}` : write.refusal;
}
