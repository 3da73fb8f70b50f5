// Pods that Helm started go on running: a few fields keep Helm's value until something else restarts the pods.
import { shortHash } from "../api/hash.ts";
import { canonicalJson, isJsonObject, type Json, valueAt } from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { KeptFields } from "../api/release-state.ts";

/** What pods are made from: the pod template, or else the whole spec, as of a Pod or a custom resource. */
export function podSpecOf(object: KubeObject): Json | undefined {
  return isKind(object, kinds.crd) ? undefined : (valueAt(object, "spec", "template") ?? object["spec"]);
}

export const podSpecDigest = (object: KubeObject): string => shortHash(canonicalJson(podSpecOf(object) ?? null));

/** Changes `body` in place, if its pods are still those of the release that adopted it. */
export function keepFields(body: KubeObject, kept: KeptFields | undefined): void {
  if (!kept || kept.digest !== podSpecDigest(body)) return;
  const child = (parent: Json | undefined, key: string): Json | undefined =>
    Array.isArray(parent) ? parent[Number(key)] : valueAt(parent, key);
  for (const { path, value } of kept.fields) {
    const [holder, key = ""] = [path.slice(0, -1).reduce(child, podSpecOf(body)), path.at(-1)];
    if (Array.isArray(holder)) holder[Number(key)] = value;
    else if (isJsonObject(holder)) holder[key] = value;
  }
}
