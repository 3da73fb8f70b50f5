// The fields in which renders of a chart differ.
import { isJsonObject, type Json } from "../../api/json.ts";
import { objectKey, refOf } from "../../api/object.ts";
import { readYamlDocuments } from "../../yaml/parse.ts";
import type { Path } from "./names.ts";
import type { RenderedObject } from "./output.ts";
import type { Render } from "./renders.ts";

/** A field, or with an empty path a whole object. */
export type Place = { object: RenderedObject; path: Path };
/** A single value, as text, in each render. */
export type ChangedValue = Place & { texts: string[]; isString: boolean };
/** In `render`, the object or field is added or missing, or is another kind of thing. */
export type ChangedStructure = Place & { render: Render };
export type Differences = { values: ChangedValue[]; structures: ChangedStructure[] };

type Column = (Json | undefined)[];

const keyOf = ({ body }: RenderedObject): string => objectKey(refOf(body));

function outline(value: Json | undefined): string {
  if (Array.isArray(value)) return `list of ${value.length}`;
  return isJsonObject(value) ? "map" : value === undefined ? "absent" : "scalar";
}

/** A string that the chart prints without quotes, such as `yes` or the empty one, is read back as something else. */
function asText(value: Json | undefined, { standIns }: Render): string {
  if (typeof value === "string") return value;
  const readsAsValue = (text: string): boolean => (readYamlDocuments(text).documents[0]?.value ?? null) === value;
  const printed = Object.values(standIns).find((one) => typeof one === "string" && readsAsValue(one));
  return printed === undefined ? JSON.stringify(value) : String(printed);
}

/** The first render is the one that the others are compared with. */
export function findDifferences(renders: Render[]): Differences {
  const found: Differences = { values: [], structures: [] };
  const objects = renders[0]?.objects ?? [];
  const keys = objects.map(keyOf);
  for (const render of renders) {
    const others = render.objects.map(keyOf);
    if (keys.join() === others.join()) continue;
    const missing = objects.find((object) => !others.includes(keyOf(object)));
    const added = render.objects.find((object) => !keys.includes(keyOf(object)));
    const object = missing ?? added ?? objects.find((one, at) => keyOf(one) !== others[at]) ?? render.objects.at(-1);
    const isRenamed = missing && added && keys.length === others.length && missing.body.kind === added.body.kind;
    const field = missing?.body.metadata.name === added?.body.metadata.name ? "namespace" : "name";
    if (object) found.structures.push({ object, path: isRenamed ? ["metadata", field] : [], render });
  }
  if (found.structures.length > 0) return found;

  function compare(object: RenderedObject, path: Path, column: Column): void {
    const [first] = column;
    if (column.every((value) => value === first)) return;
    const odd = renders.filter((_, at) => outline(column[at]) !== outline(first));
    if (odd.length > 0) {
      found.structures.push(...odd.map((render) => ({ object, path, render })));
    } else if (Array.isArray(first)) {
      for (const at of first.keys())
        compare(
          object,
          [...path, at],
          column.map((list) => (Array.isArray(list) ? list[at] : undefined)),
        );
    } else if (isJsonObject(first)) {
      const maps = column.filter(isJsonObject);
      for (const key of new Set(maps.flatMap((map) => Object.keys(map))))
        compare(
          object,
          [...path, key],
          maps.map((map) => (Object.hasOwn(map, key) ? map[key] : undefined)),
        );
    } else {
      const isString = column.some((value) => typeof value === "string");
      const texts = renders.map((render, at) => (isString ? asText(column[at], render) : JSON.stringify(column[at])));
      found.values.push({ object, path, texts, isString });
    }
  }
  for (const [at, object] of objects.entries())
    compare(
      object,
      [],
      renders.map((render) => render.objects[at]?.body),
    );
  return found;
}
