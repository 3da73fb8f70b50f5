// Finds the exemptions that keep a parameter's value out of an object.
import { type Json, valueAt } from "../../api/json.ts";
import type { ObjectRef } from "../../api/object.ts";
import type { Exemption } from "../../api/release-state.ts";
import { itemLabel, type PlainPath } from "../../kube/fields.ts";
import { bodyOf, type Release } from "../../release/format/release.ts";
import { sourcesOf } from "../../release/values/declarations.ts";
import { type Template, templatesIn } from "../../release/values/references.ts";
import { isWithin } from "../field.ts";
import { storedPath } from "../object.ts";
import { exemptFields } from "../settings.ts";

/** `name` is the parameter's, and `fields` are as the exemption has them. */
export type ExemptValue = { name: string; object: ObjectRef; fields: string[] };

function labelled(value: Json | undefined, [segment, ...rest]: Template["path"]): PlainPath {
  if (segment === undefined) return [];
  if (typeof segment === "string") return [segment, ...labelled(valueAt(value, segment), rest)];
  const item: Json = Array.isArray(value) ? (value[segment] ?? null) : null;
  return [itemLabel(item), ...labelled(item, rest)];
}

export function exemptValues({ declarations, manifests }: Release, exemptions: readonly Exemption[]): ExemptValue[] {
  if (!declarations) return [];
  return manifests.flatMap((manifest) => {
    const { ref } = manifest;
    const exempt = exemptFields(exemptions, ref);
    if (exempt.length === 0) return [];
    const body = bodyOf(manifest);
    const uses = [...templatesIn(body)].map(({ path, text }) => {
      const [first = "", ...rest] = labelled(body, path);
      return { path: [storedPath(ref, first), ...rest], names: sourcesOf(declarations, text) };
    });
    return Object.keys(declarations.parameters).flatMap((name) => {
      const fields = exempt.filter((field) =>
        uses.some(({ path, names }) => names.includes(name) && isWithin(path, [storedPath(ref, field)])),
      );
      return fields.length > 0 ? [{ name, object: ref, fields }] : [];
    });
  });
}
