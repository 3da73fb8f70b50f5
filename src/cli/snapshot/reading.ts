import type { Snapshot } from "../../explain/snapshot.ts";

/** A part of a snapshot. */
export type Reading = Pick<Snapshot, "objects" | "gaps">;

export function merged(readings: Reading[]): Reading {
  return {
    objects: readings.flatMap(({ objects }) => objects),
    gaps: [...new Set(readings.flatMap(({ gaps }) => gaps))],
  };
}
