// Arranges the profiles' objects in the release's files.
import { isKind, kinds } from "../../api/kinds.ts";
import type { Source } from "../build/sources.ts";
import { profilePrefix } from "../format/annotations.ts";
import { keyOf, type ComponentObject } from "./objects.ts";
import { placesIn, type Place } from "./order.ts";
import { isAlike, type ProfileContent } from "./profile.ts";
import type { ComponentSpec } from "./schema.ts";

type Stored = Place & { object: ComponentObject; key: string; profiles: string[] };
export type PlatformSource = Omit<Source, "objects"> & { objects: ComponentObject[] };

const padded = (number: number, width: number): string => String(number).padStart(width, "0");

/** The start of the component's file names, by which components are ordered. */
export const filePrefix = ({ runLevel, name }: ComponentSpec): string => `0000_${padded(runLevel, 2)}_${name}_`;

/** Alike objects are stored once. Those of one place keep the order that they have in their profile. */
function mergeProfiles(component: string, profiles: ProfileContent[]): Stored[] {
  const stored: Stored[] = [];
  const byKey = new Map<string, Stored[]>();
  for (const { profile, objects } of profiles) {
    const own = objects.filter((object) => object.component === component);
    const placeOf = placesIn(own.map(({ body }) => body));
    let next = 0;
    for (const object of own) {
      const [place, key] = [placeOf(object.body), keyOf(object)];
      const sameKey = byKey.get(key) ?? [];
      const alike = sameKey.find((other) => other.rank === place.rank && isAlike(other.object.body, object.body));
      if (alike) {
        alike.profiles.push(profile);
        next = Math.max(next, stored.indexOf(alike, next) + 1);
      } else {
        const added = { ...place, object, key, profiles: [profile] };
        byKey.set(key, [...sameKey, added]);
        stored.splice(next++, 0, added);
      }
    }
  }
  return stored.toSorted((a, b) => a.rank - b.rank);
}

/** Also adds the annotations that name each object's profiles. */
export function layOut(component: ComponentSpec, profiles: ProfileContent[]): PlatformSource[] {
  const sources: PlatformSource[] = [];
  let current = { rank: 0, part: 0, keys: new Set<string>() };
  for (const { rank, label, object, key, profiles: names } of mergeProfiles(component.name, profiles)) {
    const { metadata } = object.body;
    const included = Object.fromEntries(names.map((name) => [profilePrefix + name, "true"]));
    metadata.annotations = { ...metadata.annotations, ...included };
    // CRDs are most of a release. Together they could pass a file's size limit, and JSON is several times faster.
    const isCrd = isKind(object.body, kinds.crd);
    // A file may define an object only once.
    if (rank !== current.rank || current.keys.has(key) || isCrd) {
      current = { rank, part: rank === current.rank ? current.part + 1 : 1, keys: new Set() };
      const part = current.part > 1 ? `_${padded(current.part, 4)}` : "";
      const name = `${filePrefix(component)}${padded(rank, 2)}_${label}${part}.${isCrd ? "json" : "yaml"}`;
      sources.push({ component: component.name, file: object.file, name, objects: [] });
    }
    current.keys.add(key);
    sources.at(-1)?.objects.push(object);
  }
  return sources;
}
