import type { Override } from "../../api/cluster-version.ts";
import { encodeObjects, type ListedObject, objectListFormat, stateLetters } from "../../api/object-list.ts";
import type { RolloutReport } from "../../api/rollout-report.ts";
import type { Manifest } from "../../release/format/release.ts";
import { isOverridden } from "../../release/format/select.ts";
import { hookLabel, type Plan } from "../../rollout/plan/plan.ts";

type Published = RolloutReport["objects"];

/** The names change only with the plan. */
const encoded = new WeakMap<Plan, ReturnType<typeof encodeObjects>>();

function listed({ ref, file, runLevel, component, createOnly, delete: isDeleted }: Manifest): ListedObject {
  return { ref, file, runLevel, component, role: isDeleted ? "Delete" : createOnly ? "CreateOnly" : undefined };
}

function objectsOf({ steps, omitted }: Plan): ListedObject[] {
  const planned = steps.map(({ manifest, hook, chain: { stage, level } }) => ({
    ...listed(manifest),
    hook: hook && hookLabel(hook),
    stage,
    level,
  }));
  return [...planned, ...omitted.map(listed)];
}

/** `status.rollout.objects`: the plan's steps, which have `stepStates`, and then the manifests that have no step. */
export function objectsReport(
  plan: Plan,
  stepStates: string,
  overrides: readonly Override[] | undefined,
  published: Published,
): Published {
  const { names, count } =
    encoded.get(plan) ??
    encodeObjects(objectsOf(plan), published?.format === objectListFormat ? published.names : undefined);
  encoded.set(plan, { names, count });
  const others = plan.omitted.map(({ ref }) => stateLetters[isOverridden(ref, overrides) ? "Overridden" : "NotDue"]);
  return { format: objectListFormat, names, states: (stepStates + others.join("")).slice(0, count) };
}
