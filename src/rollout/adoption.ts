import { numberAt, valueAt } from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { Content } from "./content/content.ts";
import { fieldAt, replicasPath } from "./content/field.ts";
import { replacementOf } from "./content/replacement.ts";
import { replacedKeys } from "./data-loss/check.ts";

/** The fields that must become exempt before an object that someone else made is adopted, or it would change them. */
export function keptOnAdoption(content: Content, live: KubeObject): string[] {
  if (isKind(live, kinds.secret)) return replacedKeys(live, replacementOf(content, live));
  const omitsReplicas = content.delegation(fieldAt(content.body, replicasPath)) === "replicas";
  if (!omitsReplicas || numberAt(live, "spec", "replicas") !== 0) return [];
  return valueAt(replacementOf(content, live), "spec", "replicas") === 0 ? [] : ["spec.replicas"];
}
