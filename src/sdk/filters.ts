import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../api/object.ts";
import { argumentFor, withoutCopies } from "./callbacks.ts";

export type Filter = (object: KubeObject, previous: KubeObject) => boolean;

/**
 * A filter for changes of the spec. For a kind that has no generation, such as ConfigMap or Service, it passes a change
 * of anything but `metadata` and `status`. In a metadata-only watch of such a kind, it passes every change.
 *
 * @example
 * operator.controller({ name: "Web", for: webs.when(generationChanged), sync });
 */
export function generationChanged(object: KubeObject, previous: KubeObject): boolean {
  if (object.metadata.generation) return object.metadata.generation !== previous.metadata.generation;
  const [after, before] = [contentOf(object), contentOf(previous)];
  // With no content to compare, the change may be in a part that the watch leaves out.
  return Object.keys(after).length === 0 || !isDeepStrictEqual(after, before);
}

/**
 * A filter for changes of the labels.
 *
 * @example
 * operator.controller({ name: "Zones", watches: [nodes.when(labelsChanged)], sync });
 */
export function labelsChanged(object: KubeObject, previous: KubeObject): boolean {
  return !isDeepStrictEqual(object.metadata.labels ?? {}, previous.metadata.labels ?? {});
}

/**
 * A filter for changes of the annotations.
 *
 * @example
 * webs.when((web, previous) => generationChanged(web, previous) || annotationsChanged(web, previous));
 */
export function annotationsChanged(object: KubeObject, previous: KubeObject): boolean {
  return !isDeepStrictEqual(object.metadata.annotations ?? {}, previous.metadata.annotations ?? {});
}

[generationChanged, labelsChanged, annotationsChanged].forEach(withoutCopies);

function contentOf({ apiVersion: _v, kind: _k, metadata: _m, status: _s, ...content }: KubeObject): object {
  return content;
}

/** Whatever a finalizer depends on always passes: otherwise an object could skip its cleanup, or never go. */
export function passes(filters: Filter[], object: KubeObject, previous: KubeObject | undefined): boolean {
  const { uid, deletionTimestamp, finalizers } = object.metadata;
  if (filters.length === 0 || !previous || uid !== previous.metadata.uid || deletionTimestamp) return true;
  if (!isDeepStrictEqual(finalizers, previous.metadata.finalizers)) return true;
  return filters.every((filter) => filter(argumentFor(filter, object), argumentFor(filter, previous)));
}
