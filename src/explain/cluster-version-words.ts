import type { Condition } from "../api/conditions.ts";
import { clusterVersionRef } from "../api/kinds.ts";
import { objectKey } from "../api/object.ts";
import { kubectl } from "./commands.ts";
import type { Finding } from "./finding.ts";

export const readClusterVersion = `Read its status: ${kubectl("get", clusterVersionRef, "--output=yaml")}`;

/** A failure of ClusterVersion, except where `words` say otherwise. */
export function clusterFinding(words: Pick<Finding, "cause" | "title" | "seen"> & Partial<Finding>): Finding {
  const objects = [objectKey(clusterVersionRef)];
  return { severity: "Failing", objects, under: [], behind: [], next: [readClusterVersion], ...words };
}

export function fromCondition(condition: Condition): Pick<Finding, "seen" | "since"> {
  return {
    seen: condition.message || condition.reason || "no reason given",
    since: condition.lastTransitionTime ?? undefined,
  };
}
