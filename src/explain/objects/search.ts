import { groupKind } from "../../api/object.ts";
import type { PlanObject } from "./object.ts";

export const filters = ["state", "kind", "component", "level", "namespace"] as const;
export type Filter = (typeof filters)[number];

/** What each filter compares, exactly. */
export const filterValues: Record<Filter, (object: PlanObject) => string | undefined> = {
  state: ({ state }) => state,
  kind: groupKind,
  component: ({ component }) => component,
  level: ({ runLevel }) => runLevel,
  namespace: ({ namespace }) => namespace,
};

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
