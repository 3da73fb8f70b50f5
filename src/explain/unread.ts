// What is not known, so that no view takes it for absent.
import { kinds } from "../api/kinds.ts";
import type { KindRef } from "../api/object.ts";
import { leaseDoubt } from "./lease.ts";
import type { ParsedSnapshot } from "./parse-snapshot.ts";
import { objectsOf, type Unread } from "./snapshot.ts";

/** The reads that failed, the kinds that did not parse, and those that another tool's dump leaves out. */
export function unreadOf({ snapshot, clusterVersion, releaseState, operators }: ParsedSnapshot): Unread[] {
  const parsed: [KindRef, unknown][] = [
    [kinds.clusterVersion, clusterVersion],
    [kinds.releaseState, releaseState],
    [kinds.clusterOperator, operators[0]],
  ];
  const missing = parsed.flatMap(([ref, found]): Unread[] => {
    if (found) return [];
    if (objectsOf(snapshot, ref).length > 0)
      return [{ kind: ref.kind, reason: "it is not in a form that Keelson knows" }];
    return snapshot.origin === "Saved" ? [{ kind: ref.kind, reason: "it is not in the dump" }] : [];
  });
  const doubt = leaseDoubt(snapshot);
  return [...(snapshot.unread ?? []), ...missing, ...(doubt ? [{ kind: kinds.lease.kind, reason: doubt }] : [])];
}

/** The text to show instead of "there is none", if any of the kinds could not be read. */
export function cannotRead(unread: Unread[] | undefined, ...wanted: KindRef[]): string | undefined {
  const found = wanted.flatMap(({ kind }) => unread?.find((one) => one.kind === kind) ?? []);
  return found.map(({ kind, reason }) => `Cannot read ${kind}: ${reason}`).join(". ") || undefined;
}
