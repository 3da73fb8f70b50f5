// Finds the served kind that someone probably meant.
import { type Json, objectsAt, stringAt } from "../api/json.ts";
import { groupOf, type KindRef } from "../api/object.ts";
import { editDistance } from "../api/text.ts";
import type { Requests } from "./requests.ts";

export type ServedKind = KindRef & { plural: string };

/** Kubernetes 1.29 has only the beta. */
const accept = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(",");
const timeoutMs = 5_000;

/** Every kind of every group, from aggregated discovery. It gives only hints, so a failed read gives no kinds. */
export async function readServedKinds(requests: Requests): Promise<ServedKind[]> {
  const read = (path: string) => requests.json("GET", path, { accept, timeoutMs }).then(kindsIn, () => []);
  return (await Promise.all([read("/api"), read("/apis")])).flat();
}

function kindsIn(response: Json): ServedKind[] {
  return objectsAt(response, "items").flatMap((group) =>
    objectsAt(group, "versions").flatMap((version) => {
      const apiVersion = [stringAt(group, "metadata", "name"), stringAt(version, "version")].filter(Boolean).join("/");
      return objectsAt(version, "resources").flatMap((resource) => {
        const [kind, plural] = [stringAt(resource, "responseKind", "kind"), stringAt(resource, "resource")];
        return kind && plural ? [{ apiVersion, kind, plural }] : [];
      });
    }),
  );
}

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
