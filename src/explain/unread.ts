// What is not known, so that no view takes it for absent.
import { kinds } from "../api/kinds.ts";
import type { KindRef } from "../api/object.ts";
import { leaseDoubt } from "./lease.ts";
import type { ParsedSnapshot } from "./parse-snapshot.ts";
import { objectsOf, type Unread } from "./snapshot.ts";

export const notInDump = "it is not in the dump";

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
    return snapshot.origin === "Saved" ? [{ kind: ref.kind, reason: notInDump }] : [];
  });
  const doubt = leaseDoubt(snapshot);
  return [...(snapshot.unread ?? []), ...missing, ...(doubt ? [{ kind: kinds.lease.kind, reason: doubt }] : [])];
}

export const unreadText = ({ kind, reason }: Unread): string => `Cannot read ${kind}: ${reason}`;

/** The text to show instead of "there is none", if the kind could not be read. */
export function cannotRead(unread: Unread[], { kind }: KindRef): string | undefined {
  const found = unread.find((one) => one.kind === kind);
  return found && unreadText(found);
}

/** The gaps or warnings that `unread` does not repeat. */
export function besidesUnread(texts: string[], unread: Unread[]): string[] {
  return texts.filter((text) => !unread.some(({ reason }) => reason === text));
}
