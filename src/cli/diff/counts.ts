import { objectKey } from "../../api/object.ts";
import type { Change } from "../../rollout/preview/change.ts";
import type { Report } from "./report.ts";

export type ChangeCounts = { created: number; changed: number; deleted: number; unchanged: number };

const count = (keys: string[]): number => new Set(keys).size;

/** Counts objects, and not steps. What a deletion takes with it is deleted too. */
export function countChanges({ changes, unchanged }: Pick<Report, "changes" | "unchanged">): ChangeCounts {
  const keysOf = (...actions: Change["action"][]): string[] =>
    changes.filter(({ action }) => actions.includes(action)).map(({ object }) => objectKey(object));
  const taken = changes.flatMap(({ takesWithIt }) => takesWithIt.map(objectKey));
  return {
    created: count(keysOf("Create")),
    changed: count(keysOf("Change", "Recreate")),
    deleted: count([...keysOf("Delete"), ...taken]),
    unchanged,
  };
}
