import { objectsAt, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KindRef } from "../../api/object.ts";
import { bodyOf, type Manifest, outlined } from "../../release/format/release.ts";

const cache = new WeakMap<Manifest, KindRef[]>();

/** The kinds that a CRD serves. Any other manifest defines none. */
export function kindsDefinedBy(manifest: Manifest): KindRef[] {
  if (!isKind(manifest.ref, kinds.crd)) return [];
  const cached = cache.get(manifest);
  if (cached) return cached;
  const { spec } = bodyOf(outlined(manifest));
  const defined = objectsAt(spec, "versions")
    .filter(({ served }) => served === true)
    .map((version) => ({
      apiVersion: `${stringAt(spec, "group")}/${stringAt(version, "name")}`,
      kind: stringAt(spec, "names", "kind") ?? "",
    }));
  cache.set(manifest, defined);
  return defined;
}
