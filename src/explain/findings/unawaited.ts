import { objectKey } from "../../api/object.ts";
import type { Finding } from "../diagnosis.ts";
import type { ClusterFacts } from "../state.ts";
import { type Unawaited, unawaitedOperators } from "../unawaited.ts";
import { describeOperator } from "./operator.ts";

const whyText: Record<Unawaited["why"], string> = {
  Outside: "is not part of the release",
  Overridden: "is set aside by an override",
  NotReached: "will hold the update when its turn comes",
  Unlisted: "is not waited for",
};

/** These are notes, since they neither fail the release nor hold it up now. */
export function unawaitedFindings(cluster: ClusterFacts): Finding[] {
  return unawaitedOperators(cluster).flatMap((verdict): Finding[] => {
    const description = describeOperator(cluster, verdict);
    if (!description) return [];
    const title = `${description.title}, and ${whyText[verdict.why]}`;
    const where = { objects: [objectKey(verdict.object)], since: verdict.since || undefined };
    return [{ under: [], ...description, ...where, severity: "Note", cause: "UnawaitedOperator", title, behind: [] }];
  });
}
