// Reading a zod schema. The author's zod is another copy, so this looks at definitions, not classes.
import * as z from "zod";
// Reached through `z.core`, it would bring all of zod's translations into the bundle.
import { $ZodArray } from "zod/v4/core";
import { type Json, sameJson } from "../json.ts";
import { keywords, only, type Props, propsSchema, refuse, rules } from "./props.ts";

export type Schema = z.core.$ZodType;
export type Definition = z.core.$ZodTypes["_zod"]["def"];

const knownSchema = z.custom<z.core.$ZodTypes>();
export const definitionOf = (schema: Schema): Definition => knownSchema.parse(schema)._zod.def;

/** The options of a union, and of the plain unions in it. */
export function optionsOf(union: z.core.$ZodUnionDef): Schema[] {
  return union.options.flatMap((option) => {
    const def = definitionOf(option);
    if (def.type === "undefined") return [];
    const isPlain = def.type === "union" && def.inclusive !== false && union.inclusive !== false && !def.checks?.length;
    return isPlain && !metaOf(option, "")[rules] ? optionsOf(def) : [option];
  });
}

/** Whether a field must be given. As in zod's JSON Schema, `.catch()` and `z.preprocess()` do not make it optional. */
export function isRequired(schema: Schema): boolean {
  const def = definitionOf(schema);
  if (def.type === "catch") return isRequired(def.innerType);
  if (def.type === "pipe" && definitionOf(def.in).type === "transform") return isRequired(def.out);
  return schema._zod.optin === undefined;
}

/** Whether a field may only be left out, as `z.never().optional()` says of the other choices in a union. */
export function isForbidden(schema: Schema): boolean {
  const def = schema?._zod && definitionOf(schema);
  return def?.type === "optional" && ["never", "undefined"].includes(definitionOf(def.innerType).type);
}

/** The limits on a list's length, which zod can work out without its items. */
export function sizeOf({ _zod: { def } }: Schema): Props {
  if (!def.checks?.length) return {};
  const list = new $ZodArray({ type: "array", element: z.unknown(), checks: def.checks });
  return only(propsSchema.parse(z.toJSONSchema(list)), (key) => key === "minItems" || key === "maxItems");
}

/** `z.json()` is a recursive union. */
export function isAnyJson({ getter }: z.core.$ZodLazyDef): boolean {
  const union = definitionOf(getter());
  if (union.type !== "union" || union.checks?.length) return false;
  const types = union.options.map(definitionOf).map((def) => {
    const inner = def.type === "array" ? def.element : def.type === "record" ? def.valueType : undefined;
    const isSelf = !inner || ("getter" in inner._zod.def && inner._zod.def.getter === getter);
    return isSelf && !def.checks?.length ? def.type : "other";
  });
  return types.toSorted().join() === "array,boolean,null,number,record,string";
}

export function metaOf(schema: Schema, path: string): Props {
  // Before zod 4.1.13, each copy of it had its own registry, which only the schema's method reaches.
  const given: unknown =
    "meta" in schema && typeof schema.meta === "function"
      ? Reflect.apply(schema.meta, schema, [])
      : z.globalRegistry.get(schema);
  const meta = propsSchema.parse(given ?? {});
  const misspelt = Object.keys(meta).find((key) => key.startsWith("x-kubernetes-") && !keywords.includes(key));
  if (misspelt)
    refuse(
      path,
      `has ${misspelt}, which Kubernetes does not know`,
      `Use ${keywords.filter((key) => key.startsWith("x-")).join(", ")}`,
    );
  const { parent } = schema._zod;
  return only({ ...meta, [rules]: rulesOf(parent ? metaOf(parent, path) : {}, meta) }, (key) => keywords.includes(key));
}

/** Rules add up as refinements do. In zod, a second `.meta()` would replace them. */
export function rulesOf(...metas: Props[]): Json[] | undefined {
  const all = metas.flatMap((meta) => meta[rules] ?? []);
  const distinct = all.filter((rule, index) => all.findIndex((other) => sameJson(other, rule)) === index);
  return distinct.length > 0 ? distinct : undefined;
}
