import { objectKey } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { pruneReasons } from "../../rollout/prune/problems.ts";
import type { Finding } from "../diagnosis.ts";
import { kubectl } from "../kubectl.ts";
import { leftoversText } from "../overview/text.ts";
import type { ClusterFacts } from "../state.ts";
import type { Description } from "./object.ts";

/** Undefined for a verdict that is not about pruning. */
export function describePruning({ object, reason, message, remedy }: ReportedVerdict): Description | undefined {
  if (reason !== pruneReasons.failed && reason !== pruneReasons.waiting) return undefined;
  const isRefused = reason === pruneReasons.failed;
  const key = objectKey(object);
  return {
    cause: "Pruning",
    title: `${key} ${isRefused ? "cannot be pruned" : "is stuck in deletion"}`,
    expected: "it is deleted, since the release no longer has it",
    seen: message.replace(`${key} `, "it ").replace(/\. To finish the update without that: .*$/, ""),
    next: [
      isRefused
        ? "Remove the cause that the server names. Keelson tries again by itself"
        : `See what holds it: ${kubectl("get", object, "--output=yaml")}`,
      `Or leave it, and let the update finish: ${remedy}`,
    ],
  };
}

export function leftoverFindings({ releaseState }: ClusterFacts): Finding[] {
  const count = releaseState?.status.leftovers;
  if (!count) return [];
  const seen = "pruning has left them in place, and they are no longer repaired";
  const next = ["List them, and delete those that are not needed: keelson prune"];
  return [
    {
      severity: "Note",
      cause: "Leftovers",
      title: leftoversText(count),
      objects: [],
      seen,
      under: [],
      behind: [],
      next,
    },
  ];
}
