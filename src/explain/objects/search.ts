import { groupKind } from "../../api/object.ts";
import type { PlanObject } from "./object.ts";

/** What each filter compares, exactly. */
export const filterValues = {
  state: ({ state }: PlanObject) => state,
  kind: (object: PlanObject) => groupKind(object),
  component: ({ component }: PlanObject) => component,
  level: ({ runLevel }: PlanObject) => runLevel,
  namespace: ({ namespace }: PlanObject) => namespace,
};

export type Filter = keyof typeof filterValues;
export const filters: Filter[] = ["state", "kind", "component", "level", "namespace"];

export type Query = Partial<Record<Filter | "search", string>>;

export function isEmptyQuery(query: Query): boolean {
  return !query.search?.trim() && filters.every((filter) => !query[filter]);
}

/** Each word of the search must be part of the kind, namespace, name or file, in any case. */
export function searchObjects(objects: readonly PlanObject[], query: Query): PlanObject[] {
  const words = query.search?.toLowerCase().match(/\S+/g) ?? [];
  const given = filters.filter((filter) => query[filter]);
  return objects.filter((object) => {
    if (!given.every((filter) => filterValues[filter](object) === query[filter])) return false;
    // Also as `kind/name`, which is how kubectl prints it.
    const text = `${object.key} ${object.kind}/${object.name} ${object.file}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
