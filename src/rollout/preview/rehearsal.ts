import { numberAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { plainPath, showPath } from "../../kube/fields.ts";
import { isAutoscaled } from "../actions.ts";
import type { Content } from "../content/content.ts";
import { ownershipOf } from "../content/ownership.ts";
import { replacementOf } from "../content/replacement.ts";
import { stampOf } from "../content/stamp.ts";
import { describeFailure, immutableFields, recreateAnnotation } from "../failures.ts";
import type { Inspector } from "../inspector.ts";
import { isJob, kindNeed, type Plan, type Step } from "../plan.ts";
import { refusalOf } from "./asking.ts";
import { type Difference, differencesOf } from "./differences.ts";
import { type Blocker, versionsOf } from "./needs.ts";
import { newPermissions } from "./permissions.ts";
import type { Survey } from "./survey.ts";

export type Change = {
  action: "Create" | "Change" | "Recreate" | "Delete";
  object: ObjectRef;
  file: string;
  runLevel?: string;
  component?: string;
  fields: Difference[];
  /** Whether the pods of a workload are replaced. */
  restarts: boolean;
  permissions: string[];
};

/**
 * `gap` says why the server did not check the step, and `early` that it could not before earlier steps have been applied.
 * With none of these, the update leaves the object as it is.
 */
export type Outcome = { change?: Change; blocker?: Blocker; gap?: string; early?: boolean };

export type Stage = {
  client: KubeClient;
  plan: Plan;
  survey: Survey;
  inspector: Inspector;
  finishedJobs: ReadonlyMap<string, string>;
  signal?: AbortSignal;
};

/** What one step would do. Its write is the engine's own, sent as a dry run. */
export async function rehearse(stage: Stage, step: Step): Promise<Outcome> {
  const { client, plan, survey, signal } = stage;
  const { manifest } = step;
  const served = versionsOf(plan, step).find((kind) => survey.serves(kind));
  const ref = survey.scoped({ ...manifest.ref, apiVersion: (served ?? manifest.ref).apiVersion });
  const seen = survey.managed(ref);
  if (!manifest.delete && (stampOf(seen)?.digest === step.digest || (manifest.createOnly && seen))) return {};
  if (isJob(step) && stage.finishedJobs.get(step.key) === step.digest) return {};

  const metadataOnly = manifest.delete || manifest.createOnly;
  let live: KubeObject | undefined;
  try {
    live = served && (await client.get(ref, { metadataOnly, signal }));
  } catch (error) {
    const gap = `${step.key} cannot be read: ${refusalOf(error).message}`;
    return { gap, change: seen && changeOf(step, manifest.delete ? "Delete" : "Change") };
  }
  if (manifest.delete) return live && !live.metadata.deletionTimestamp ? { change: changeOf(step, "Delete") } : {};
  if (manifest.createOnly && live) return {};

  const scalable = live && isKind(ref, kinds.deployment, kinds.statefulSet);
  const autoscaled = plan.autoscaled.has(step.key) || (scalable === true && (await isAutoscaled(client, ref)));
  let content: Content;
  try {
    content = stage.inspector.contentOf(manifest, autoscaled);
  } catch (error) {
    return { blocker: blockerOf(plan, step, error) };
  }
  const namespace = ref.namespace;
  const possible = survey.serves(manifest.ref) === true && (!namespace || survey.hasNamespace(namespace));
  const { result, error } = possible ? await tryWrite(stage, content, live) : {};
  return { ...judge(stage, step, { content, live, result, error }), early: !possible };
}

type Trial = { content: Content; live: KubeObject | undefined; result?: KubeObject; error?: Error };

async function tryWrite(
  { client, signal }: Stage,
  content: Content,
  live: KubeObject | undefined,
): Promise<Pick<Trial, "result" | "error">> {
  try {
    const options = { dryRun: true, signal };
    if (live) return { result: await client.replace(replacementOf(content, live), options) };
    await client.create(content.body, { ...options, metadataOnly: true });
    return {};
  } catch (error) {
    return { error: refusalOf(error) };
  }
}

function judge({ plan, survey }: Stage, step: Step, { content, live, result, error }: Trial): Outcome {
  const { manifest } = step;
  // The server prunes and validates by the CRD that it has now, which the update is about to replace.
  const provider = plan.providers.get(kindNeed(manifest.ref));
  const newSchema =
    provider !== undefined && stampOf(survey.managed(provider.manifest.ref))?.digest !== provider.digest;
  const immutable = immutableFields(error).length > 0;
  const recreated = immutable && manifest.annotations[recreateAnnotation] === "true";
  const blocks = immutable ? !recreated : refusesContent(error) && !newSchema;
  const blocker = blocks ? blockerOf(plan, step, error) : undefined;
  const gap = error && !blocks && !recreated ? `${step.key} could not be tried: ${error.message}` : undefined;
  if (!live)
    return {
      blocker,
      gap,
      change: { ...changeOf(step, "Create"), permissions: newPermissions(undefined, content.body) },
    };

  const stored = newSchema ? undefined : result;
  const after = stored ?? replacementOf(content, live);
  const fields = stored ? differencesOf(live, stored) : withoutDefaults(differencesOf(live, after), content, live);
  if (fields.length === 0) return { blocker, gap };
  const newPods = recreated || fields.some(({ path }) => path.startsWith("spec.template"));
  const change = {
    ...changeOf(step, recreated ? "Recreate" : "Change"),
    fields,
    restarts: isWorkload(live) && newPods && numberAt(after, "spec", "replicas") !== 0,
    permissions: newPermissions(live, after),
  };
  return { blocker, gap, change };
}

/** A value of the wrong type is a 400, as is a webhook's denial. So is a webhook that takes no dry runs. */
function refusesContent(error: unknown): boolean {
  return hasCode(error, 400, 413, 422) && !error.message.includes("does not support dry run");
}

/** Without the server's answer, a field that the manifest omits is known to go only if somebody had set it. */
function withoutDefaults(fields: Difference[], content: Content, live: KubeObject): Difference[] {
  const { own, foreign } = ownershipOf(content, live);
  const set = new Set([...own, ...foreign].map(({ path }) => showPath(plainPath(path))));
  const wasSet = (path: string): boolean => set.has(path) || [...set].some((one) => one.startsWith(`${path}.`));
  return fields.filter(({ path, after }) => after !== undefined || wasSet(path));
}

function changeOf({ manifest: { ref, file, runLevel, component } }: Step, action: Change["action"]): Change {
  return { action, object: ref, file, runLevel, component, fields: [], restarts: false, permissions: [] };
}

function blockerOf(plan: Plan, step: Step, error: unknown): Blocker {
  return {
    reason: immutableFields(error).length > 0 ? "ImmutableField" : "Invalid",
    message: describeFailure(step, plan.steps.length, error).message,
    objects: [step.manifest.ref],
  };
}
