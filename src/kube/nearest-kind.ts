// Finds the served kind that someone probably meant.
import { groupOf, type KindRef } from "../api/object.ts";
import { editDistance } from "../api/text.ts";

type ServedKind = KindRef & { plural: string };

/** The kind whose name or plural is the fewest typing errors away. One of another group must be a closer match. */
export function nearestKind(wanted: KindRef, served: readonly ServedKind[]): ServedKind | undefined {
  const name = wanted.kind.toLowerCase();
  const candidates = served.flatMap((each) => {
    const errors = Math.min(editDistance(name, each.kind.toLowerCase()), editDistance(name, each.plural));
    const isSameGroup = groupOf(each) === groupOf(wanted);
    const allowed = Math.min(3, isSameGroup ? Math.ceil(name.length / 3) : Math.floor(name.length / 5));
    if (errors > allowed) return [];
    const tieBreak = editDistance(wanted.apiVersion, each.apiVersion) / 1000;
    return [{ each, cost: errors + (isSameGroup ? 0 : 1.5) + tieBreak }];
  });
  return candidates.toSorted((a, b) => a.cost - b.cost)[0]?.each;
}
