import { type Json, stringAt } from "../../api/json.ts";
import { annotations, parseCount } from "./names.ts";

/** One try at installing a revision on a node. */
export type Try = { revision: number; attempt: number };

/** What a static pod, as a manifest or as its mirror, says about how it got there. */
export type PodMarks = {
  /** The revision that the pod is of; 0 when it does not say. */
  revision: number;
  /** The try that put it there. For a fallback, that is the try which failed. */
  origin: Try;
  fallback?: { reason: string; message: string };
};

export function marksOf(pod: Json | undefined): PodMarks {
  const annotation = (key: string): string | undefined => stringAt(pod, "metadata", "annotations", key);
  const revision = parseCount(stringAt(pod, "metadata", "labels", "revision")) ?? 0;
  const attempt = parseCount(annotation(annotations.attempt)) ?? 0;
  const failed = parseCount(annotation(annotations.fallbackFor));
  if (failed === undefined) return { revision, origin: { revision, attempt } };
  const fallback = {
    reason: annotation(annotations.fallbackReason) ?? "Unknown",
    message: annotation(annotations.fallbackMessage) ?? "",
  };
  return { revision, origin: { revision: failed, attempt }, fallback };
}

/** Negative when `a` came before `b`. */
export function compareTries(a: Try, b: Try): number {
  return a.revision - b.revision || a.attempt - b.attempt;
}
