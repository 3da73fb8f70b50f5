import { numberAt, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import type { Retained } from "../../desired/object.ts";
import type { Deletion } from "../data-loss/cascade.ts";
import type { PlannedDeletion } from "../data-loss/check.ts";
import type { Loss } from "../data-loss/loss.ts";
import type { Step } from "../plan/plan.ts";
import type { Difference } from "./differences.ts";
import type { Blocker } from "./needs.ts";

export type Change = {
  action: "Create" | "Change" | "Recreate" | "Delete";
  object: ObjectRef;
  file: string;
  runLevel?: string;
  component?: string;
  /** The phase, if it is a hook's. */
  hook?: string;
  /** Set if the object is deleted because the release lacks it. It then has no `file`. */
  pruned?: true;
  /** Set if a rollback deletes it before the first run level. It then has no `file`. */
  abandoned?: true;
  fields: Difference[];
  /** Whether the pods of a workload are replaced. */
  restarts: boolean;
  permissions: string[];
  /** What else goes when the object is deleted. */
  takesWithIt: ObjectRef[];
};

/** With none of these, the update leaves the step's object as it is. */
export type Outcome = {
  change?: Change;
  blocker?: Blocker;
  /** Why the server did not check the step. */
  gap?: string;
  /** The step cannot be dry-run until earlier steps have created its kind or namespace. */
  isPremature?: boolean;
  deletion?: PlannedDeletion;
  /** The losses of a write. Those of a deletion depend on the other deletions, and are found later. */
  losses?: Loss[];
  /** The fields that become exempt as the object is adopted. */
  kept?: string[];
  retained?: Retained;
  /** The object as it is now, if it was read. */
  live?: KubeObject;
};

export function changeOf({ manifest, hook, removal }: Step, action: Change["action"]): Change {
  const { ref, file, runLevel, component } = manifest;
  const nothingMore = { fields: [], restarts: false, permissions: [], takesWithIt: [] };
  return {
    action,
    object: ref,
    file,
    runLevel,
    component,
    hook: hook?.phase,
    abandoned: removal && true,
    ...nothingMore,
  };
}

export function restartsPods(live: KubeObject, after: KubeObject, fields: Difference[], deletion?: Deletion): boolean {
  if (isKind(live, kinds.pod))
    return deletion !== undefined || fields.some(({ path }) => /^spec\..*\.image$/.test(path));
  const replicas = numberAt(after, "spec", "replicas");
  if (!isWorkload(live) || replicas === 0) return false;
  if (deletion && !deletion.orphans) return true;
  const strategy = valueAt(after, "spec", "updateStrategy");
  const isPartitioned = (numberAt(strategy, "rollingUpdate", "partition") ?? 0) >= (replicas ?? 1);
  if (valueAt(after, "spec", "paused") === true || stringAt(strategy, "type") === "OnDelete" || isPartitioned)
    return false;
  const isBehind = (numberAt(live, "status", "updatedReplicas") ?? 0) < (numberAt(live, "status", "replicas") ?? 0);
  const resumes = valueAt(live, "spec", "paused") === true && isBehind;
  return resumes || fields.some(({ path }) => path.startsWith("spec.template"));
}
