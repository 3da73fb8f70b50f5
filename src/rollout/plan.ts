import type { Override } from "../api/cluster-version.ts";
import { objectsAt, stringAt } from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import { type KindRef, type KubeObject, objectKey, type ObjectRef } from "../api/object.ts";
import type { Mode } from "../api/release-state.ts";
import { isWorkload } from "../api/readiness.ts";
import { bodyOf, type Manifest } from "../release/release.ts";
import { isOverridden } from "../release/select.ts";
import { writtenDigest } from "./content/content.ts";

/** `"false"` on a workload or Job: it is done once it is written. */
export const waitAnnotation = "keelson.dev/wait";

export type Step = {
  key: string;
  manifest: Manifest;
  digest: string;
  /** Its place in the whole plan, and in its chain. */
  index: number;
  position: number;
  chain: Chain;
  /** What must be true of the object, beyond its content. */
  gate: "Operator" | "Job" | "Rollout" | "Health" | "Definition" | "None";
};

/** The manifests of one component at one run level. They are written one after another. */
export type Chain = { stage: number; level: number; steps: Step[] };

export type Plan = {
  mode: Mode;
  steps: Step[];
  /** Each stage is a barrier: its chains run side by side, once every earlier stage is through. */
  stages: Chain[][];
  /** The steps that define kinds and namespaces, by `kindNeed` and `namespaceNeed`. */
  providers: Map<string, Step>;
  /** The keys of the workloads that an autoscaler of the release targets. */
  autoscaled: Set<string>;
  overridden: Manifest[];
};

export const kindNeed = ({ apiVersion, kind }: KindRef): string => `kind ${kind} in ${apiVersion}`;
export const namespaceNeed = (name: string): string => `namespace ${name}`;

export function buildPlan(selected: readonly Manifest[], mode: Mode, overrides?: readonly Override[]): Plan {
  // Of two manifests for one object the later wins, as it does in upstream's pass.
  const last = new Map(selected.map((manifest) => [manifest.key, manifest]));
  const manifests = selected.filter((manifest) => last.get(manifest.key) === manifest);
  const withOperator = new Set(manifests.filter(isOperator).map(({ component }) => component));
  const plan: Plan = { mode, steps: [], stages: [], providers: new Map(), autoscaled: new Set(), overridden: [] };
  for (const manifest of manifests) {
    if (isOverridden(manifest.ref, overrides)) plan.overridden.push(manifest);
    else addStep(plan, manifest, gateOf(manifest, mode, withOperator.has(manifest.component)));
  }
  return plan;
}

/** Awaited or not, a Job that has succeeded does not run again. */
export function isJob({ manifest }: Step): boolean {
  return isKind(manifest.ref, kinds.job) && !manifest.delete;
}

function isOperator(manifest: Manifest): boolean {
  return isKind(manifest.ref, kinds.clusterOperator) && !manifest.delete;
}

function gateOf(manifest: Manifest, mode: Mode, hasOperator: boolean): Step["gate"] {
  if (isOperator(manifest)) return "Operator";
  if (manifest.delete || manifest.annotations[waitAnnotation] === "false") return "None";
  if (isKind(manifest.ref, kinds.job)) return "Job";
  if (manifest.createOnly) return "None";
  if (isKind(manifest.ref, kinds.crd)) return "Definition";
  if (!isWorkload(manifest.ref) || mode === "Installing") return "None";
  return mode === "Updating" && !hasOperator ? "Rollout" : "Health";
}

function addStep(plan: Plan, manifest: Manifest, gate: Step["gate"]): void {
  const before = plan.steps.at(-1);
  const sameLevel = manifest.runLevel !== undefined && manifest.runLevel === before?.manifest.runLevel;
  const barrier = !before || gate === "Job" || before.gate === "Job" || (plan.mode === "Updating" && !sameLevel);
  if (barrier) plan.stages.push([]);
  const continues = !barrier && sameLevel && manifest.component === before.manifest.component;
  const level = before ? before.chain.level + (manifest.runLevel === before.manifest.runLevel ? 0 : 1) : 0;
  const chain = continues ? before.chain : { stage: plan.stages.length - 1, level, steps: [] };
  if (!continues) plan.stages.at(-1)?.push(chain);
  const step: Step = {
    key: manifest.key,
    manifest,
    digest: writtenDigest(manifest),
    index: plan.steps.length,
    position: chain.steps.length,
    chain,
    gate,
  };
  chain.steps.push(step);
  plan.steps.push(step);
  if (manifest.delete) return;
  for (const kind of kindsDefinedBy(manifest)) plan.providers.set(kindNeed(kind), step);
  if (isKind(manifest.ref, kinds.namespace)) plan.providers.set(namespaceNeed(manifest.ref.name), step);
  const scaled = isKind(manifest.ref, kinds.autoscaler) && scaleTargetOf(bodyOf(manifest));
  if (scaled) plan.autoscaled.add(objectKey(scaled));
}

export function scaleTargetOf(autoscaler: KubeObject): ObjectRef {
  const target = (field: string): string => stringAt(autoscaler, "spec", "scaleTargetRef", field) ?? "";
  return {
    apiVersion: target("apiVersion") || "apps/v1",
    kind: target("kind"),
    name: target("name"),
    namespace: autoscaler.metadata.namespace,
  };
}

const definedKinds = new WeakMap<Manifest, KindRef[]>();

/** The kinds that a CRD serves. CRDs are large, so each is read once. */
export function kindsDefinedBy(manifest: Manifest): KindRef[] {
  if (!isKind(manifest.ref, kinds.crd)) return [];
  const known = definedKinds.get(manifest);
  if (known) return known;
  const { spec } = bodyOf(manifest);
  const defined = objectsAt(spec, "versions")
    .filter(({ served }) => served === true)
    .map((version) => ({
      apiVersion: `${stringAt(spec, "group")}/${stringAt(version, "name")}`,
      kind: stringAt(spec, "names", "kind") ?? "",
    }));
  definedKinds.set(manifest, defined);
  return defined;
}

/** One line a chain, with a rule at each barrier. */
export function printPlan({ stages }: Plan): string {
  const show = ({ key, gate, manifest }: Step): string =>
    `${manifest.delete ? "delete " : ""}${key}${gate === "None" ? "" : ` (${gate})`}`;
  const line = ({ steps }: Chain): string =>
    `${steps[0]?.manifest.runLevel ?? "-"} ${steps[0]?.manifest.component ?? "-"}: ${steps.map(show).join(" > ")}`;
  return stages.map((chains) => chains.map(line).join("\n")).join("\n---\n");
}
