import { sameJson, stringAt } from "../../api/json.ts";
import type { KubeObject, ObjectMeta } from "../../api/object.ts";
import { describeInput, type Input, type InputKind } from "./inputs.ts";
import { annotations, atRevision, instanceLabel, podConfigMapName, revisionIn, revisionStatusPrefix } from "./names.ts";
import type { Rollout } from "./node-entries.ts";

/** The ConfigMaps and Secrets of the operand's namespace. */
export type Store = Record<InputKind, KubeObject[]>;

export type Revision = { number: number; ready: boolean; reason: string | undefined; object: KubeObject };

export type RevisionPlan =
  | { action: "keep"; revision: Revision }
  | { action: "create"; number: number; reason: string }
  | { action: "report"; missing: string[] };

export function findIn(store: Store, kind: InputKind, name: string): KubeObject | undefined {
  return store[kind].find(({ metadata }) => metadata.name === name);
}

/** In rising order. */
export function revisionsIn(configMaps: KubeObject[]): Revision[] {
  return configMaps
    .flatMap((object): Revision[] => {
      const number = revisionIn(revisionStatusPrefix, object.metadata.name);
      const ready = object.metadata.annotations?.[annotations.revisionReady] === "true";
      return number ? [{ number, ready, reason: stringAt(object, "data", "reason"), object }] : [];
    })
    .toSorted((a, b) => a.number - b.number);
}

/** The required inputs, or with `revision` their copies, that do not exist. */
export function missingInputs(store: Store, inputs: Input[], revision?: number): string[] {
  return inputs
    .map((input) => (revision === undefined ? input : { ...input, name: atRevision(input.name, revision) }))
    .filter(({ kind, name, optional }) => !optional && !findIn(store, kind, name))
    .map(describeInput);
}

export function describeMissing(namespace: string, missing: string[]): string {
  return `required input is missing in ${namespace}: ${missing.join(", ")}`;
}

/** Another static pod that has its revisions here. The two would answer each other's revisions for ever. */
export function rivalIn(store: Store, name: string): string | undefined {
  const owner = revisionsIn(store.configMap).at(-1)?.object.metadata.labels?.[instanceLabel];
  return owner && owner !== name && findIn(store, "configMap", podConfigMapName(owner)) ? owner : undefined;
}

/** The highest number that the status or any node has a trace of, whether or not its ConfigMaps remain. */
export function highestInUse({ latest, entries, nodes }: Rollout): number {
  return Math.max(
    latest,
    ...entries.flatMap((entry) => [entry.currentRevision ?? 0, entry.targetRevision ?? 0]),
    ...nodes.map(({ operand }) => operand?.origin.revision ?? 0),
    ...nodes.flatMap(({ installers }) => installers.map(({ revision }) => revision)),
  );
}

/** Whether the inputs call for a new revision. Only a number that was never ready, nor in use, is given again. */
export function planRevision(store: Store, inputs: Input[], inUse: number): RevisionPlan {
  const missing = missingInputs(store, inputs);
  if (missing.length > 0) return { action: "report", missing };
  const latest = revisionsIn(store.configMap).findLast(({ ready }) => ready);
  if (!latest || latest.number < inUse) {
    const reason = inUse > 0 ? `revision ${inUse} is no longer in the cluster` : "first revision";
    return { action: "create", number: inUse + 1, reason };
  }
  const changes = inputs.flatMap((input) => changeOf(store, input, latest.number) ?? []);
  if (changes.length === 0) return { action: "keep", revision: latest };
  return { action: "create", number: latest.number + 1, reason: changes.join(", ") };
}

function changeOf(store: Store, input: Input, revision: number): string | undefined {
  const source = findIn(store, input.kind, input.name);
  const copy = findIn(store, input.kind, atRevision(input.name, revision));
  const subject = `${input.optional ? "optional" : "required"} ${describeInput(input)}`;
  if (!source) return copy && `${subject} has been removed`;
  if (!copy) return `${subject} has no copy at revision ${revision}`;
  return sameData(source, copy) ? undefined : `${subject} has changed`;
}

export function sameData(a: KubeObject, b: KubeObject): boolean {
  return ["data", "binaryData"].every((field) => sameJson(a[field] ?? {}, b[field] ?? {}));
}

/** The metadata by which garbage collection removes an object together with its revision. */
export function ownedBy({ apiVersion, kind, metadata }: KubeObject): Pick<ObjectMeta, "namespace" | "ownerReferences"> {
  const { name, namespace, uid = "" } = metadata;
  return { namespace, ownerReferences: [{ apiVersion, kind, name, uid }] };
}
