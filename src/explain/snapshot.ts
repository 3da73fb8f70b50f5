import { isKind } from "../api/kinds.ts";
import type { KindRef, KubeObject, ObjectRef } from "../api/object.ts";

/** A kind whose objects are not known, in one namespace or in all. That the snapshot has none proves nothing. */
export type Unread = { kind: string; namespace?: string; reason: string };

/** Objects of a cluster at one moment. Those from files may be incomplete in any way. */
export type Snapshot = {
  /** The API server's address, or a path. */
  source: string;
  /** `Gathered` comes from `keelson gather`. `Saved` is any other dump, whose time is only an estimate. */
  origin: "Live" | "Gathered" | "Saved";
  takenAt: number;
  objects: KubeObject[];
  /** What could not be read. */
  gaps: string[];
  /** The gaps that are of a whole kind. */
  unread?: Unread[];
  /** The secret values to mask in text from a live cluster, once they have been looked up. */
  withheld?: string[];
  /** Why the cluster has not been heard from since `takenAt`. */
  stale?: string;
  /** The latest time in which the API server was away. Its start may not be known. */
  outage?: { from?: number; until: number };
};

export type SnapshotPart = Pick<Snapshot, "objects" | "gaps" | "unread" | "withheld">;

export function mergeParts(parts: SnapshotPart[]): SnapshotPart {
  return {
    objects: parts.flatMap(({ objects }) => objects),
    gaps: [...new Set(parts.flatMap(({ gaps }) => gaps))],
    unread: parts.flatMap(({ unread = [] }) => unread),
    withheld: parts.findLast(({ withheld }) => withheld)?.withheld,
  };
}

/** The result of a read that failed. */
export function unreadPart({ kind, namespace }: Omit<Unread, "reason">, reason: string): SnapshotPart {
  return { objects: [], gaps: [reason], unread: [{ kind, namespace, reason }] };
}

export function objectsOf({ objects }: Snapshot, ...wanted: KindRef[]): KubeObject[] {
  return objects.filter((object) => isKind(object, ...wanted));
}

export function findObject(snapshot: Snapshot, ref: ObjectRef): KubeObject | undefined {
  return snapshot.objects.find(
    (object) => object.metadata.name === ref.name && object.metadata.namespace === ref.namespace && isKind(object, ref),
  );
}
