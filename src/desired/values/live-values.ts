// Finds generated values in the objects that a cluster already has.
import { indexBy } from "../../api/group-by.ts";
import { isJsonObject, type Json, sameJson, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { bodyOf, jsonOf, type Manifest } from "../../release/format/release.ts";
import { type Declarations, sourcesOf } from "../../release/values/declarations.ts";
import { mayHaveReferences, type Template, templatesIn } from "../../release/values/references.ts";
import { matchValue } from "./match.ts";

/** A field of a manifest that holds a value. */
export type Place = Template & { manifest: Manifest };

/** What the cluster has at a place. `value` is undefined if the field has text, but not in the template's form. */
export type Reading = { place: Place; object: KubeObject; text: string; value: string | undefined };

export class LiveValues {
  readonly #declarations: Declarations;
  readonly #read: (ref: ObjectRef) => Promise<KubeObject | undefined>;
  readonly #objects = new Map<string, Promise<KubeObject | undefined>>();
  readonly #manifests: Map<string, Manifest[]>;
  readonly #places = new Map<string, Place[]>();

  constructor(
    declarations: Declarations,
    manifests: readonly Manifest[],
    read: (ref: ObjectRef) => Promise<KubeObject | undefined>,
  ) {
    this.#declarations = declarations;
    this.#read = read;
    this.#manifests = indexBy(manifests, ({ key }) => key);
    const isSecret = ({ ref }: Manifest): number => Number(isKind(ref, kinds.secret));
    const templated = manifests.filter((one) => mayHaveReferences(jsonOf(one)));
    for (const manifest of templated.toSorted((a, b) => isSecret(b) - isSecret(a)))
      for (const template of templatesIn(bodyOf(manifest)))
        for (const name of sourcesOf(declarations, template.text)) {
          const places = this.placesOf(name);
          places.push({ ...template, manifest });
          this.#places.set(name, places);
        }
  }

  /** An object may have several, as a hook and as an ordinary manifest. */
  manifestsOf(key: string): Manifest[] {
    return this.#manifests.get(key) ?? [];
  }

  /** Those in Secrets come first. */
  placesOf(name: string): Place[] {
    return this.#places.get(name) ?? [];
  }

  /** Each object is read once. */
  objectOf({ key, ref }: Manifest): Promise<KubeObject | undefined> {
    const object = this.#objects.get(key) ?? this.#read(ref);
    this.#objects.set(key, object);
    return object;
  }

  /** One for each place that exists and is not empty. */
  async readingsOf(name: string): Promise<Reading[]> {
    const readings: Reading[] = [];
    for (const place of this.placesOf(name)) {
      const object = await this.objectOf(place.manifest);
      const found = (object ? textsAt(place, object) : []).map((text) => ({
        text,
        value: matchValue(this.#declarations, name, place.text, text),
      }));
      const best = found.find(({ value }) => value !== undefined) ?? found[0];
      if (object && best) readings.push({ place, object, ...best });
    }
    return readings;
  }
}

function textsAt({ manifest, path }: Place, object: KubeObject): string[] {
  const isEncoded = isKind(object, kinds.secret) && path[0] === "stringData";
  const found = isEncoded
    ? [Buffer.from(stringAt(object, "data", String(path[1])) ?? "", "base64").toString()]
    : counterparts(bodyOf(manifest), object, path);
  return found.filter((text) => typeof text === "string").filter(Boolean);
}

/** What `live` may have in place of the field of `stated` at `path`, the likeliest first. */
function counterparts(stated: Json | undefined, live: Json | undefined, path: Template["path"]): (Json | undefined)[] {
  const [step, ...rest] = path;
  if (step === undefined) return [live];
  if (typeof step === "string") return counterparts(valueAt(stated, step), valueAt(live, step), rest);
  if (!Array.isArray(stated) || !Array.isArray(live)) return [];
  const name = stringAt(stated[step], "name");
  const candidates =
    name !== undefined && !mayHaveReferences(name)
      ? live.filter((item) => stringAt(item, "name") === name)
      : [...new Set([live[step], ...live])].filter((item) => !stated.some((other) => sameJson(other, item)));
  return candidates.flatMap((item) => counterparts(stated[step], item, rest));
}

/** Whether `live` has all that `stated` sets. The server drops empty values, and adds defaults. */
export function hasFields(live: Json | undefined, stated: Json | undefined): boolean {
  if (isJsonObject(stated)) return Object.entries(stated).every(([key, item]) => hasFields(valueAt(live, key), item));
  if (!Array.isArray(stated)) return stated === live || (!stated && !live);
  const items = Array.isArray(live) ? live : [];
  return items.length === stated.length && stated.every((item, index) => hasFields(items[index], item));
}
