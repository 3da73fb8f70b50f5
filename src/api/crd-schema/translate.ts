// From a zod schema to the schema of a CRD.
import * as z from "zod";
// Reached through `z.core`, it would bring all of zod's translations into the bundle.
import { util } from "zod/v4/core";
import { type Json, parseJson, sameJson } from "../json.ts";
import {
  type Definition,
  definitionOf,
  isAnyJson,
  isForbidden,
  isRequired,
  metaOf,
  optionsOf,
  rulesOf,
  type Schema,
  sizeOf,
} from "./definitions.ts";
import { keyConditions, withKeyRule } from "./map-keys.ts";
import {
  absent,
  intOrString,
  only,
  preserveUnknown,
  type Props,
  refuse,
  rules,
  withLimits,
  withoutUndefined,
} from "./props.ts";
import { checksOf, isRefinement, scalarProps } from "./scalars.ts";
import { intersectionProps, unionProps } from "./unions.ts";

type Place = {
  path: string;
  parents: Schema[];
  /** How often the field can occur in one object. */
  copies: number;
  /** Whether the schema's type must be true of stored objects, which watches and the client do not parse. */
  typesStored: boolean;
  spent: { cost: number; transforms: number };
};

/** What the wrappers around a schema, such as `.optional()`, have said about the same field. */
type Outer = { meta: Props; refinements: number };

/** The result may be changed further, and then goes through `finish`. */
export function translate(schema: Schema, path: string, { typesStored = false } = {}): Props {
  return propsOf(schema, { path, parents: [], copies: 1, typesStored, spent: { cost: 0, transforms: 0 } });
}

function propsOf(schema: Schema, from: Place, outer: Outer = { meta: {}, refinements: 0 }): Props {
  const { path } = from;
  if (!schema?._zod) refuse(path, "is not a schema of zod 4", 'Import z from "zod", version 4');
  if (from.parents.includes(schema) || from.parents.length > 200)
    refuse(path, "contains itself, and a CRD cannot be recursive", "Nest it to a fixed depth, or use z.unknown() here");
  const at = { ...from, parents: [...from.parents, schema] };
  const def = definitionOf(schema);
  const checks = def.type === "custom" ? [] : checksOf(schema);
  const ownMeta = metaOf(schema, path);
  const meta = withoutUndefined({ ...ownMeta, ...outer.meta, [rules]: rulesOf(ownMeta, outer.meta) });
  const refinements = outer.refinements + checks.filter(isRefinement).length;
  // Keys keep the order that zod gives them, so that a CRD written to a file stays the same.
  const unwrap = (inner: Schema, more = 0): Props => ({
    ...ownMeta,
    ...propsOf(inner, at, { meta, refinements: refinements + more }),
  });

  if (at.typesStored && def.type === "pipe")
    refuse(
      path,
      "has a .transform(), .pipe() or the like, but watches and the client return a kind's objects as they are stored",
      "Describe the value as it is stored, and convert it in your code",
    );

  switch (def.type) {
    case "optional":
    case "nonoptional":
    case "readonly":
      return unwrap(def.innerType);
    case "nullable":
      return { nullable: true, ...unwrap(def.innerType) };
    case "default":
    case "prefault":
    case "catch": {
      const before = at.spent.transforms;
      const props = unwrap(def.innerType);
      // The default of a transform is one of its results, not something to store.
      if (meta["default"] !== undefined || (def.type !== "prefault" && at.spent.transforms > before)) return props;
      return { default: defaultOf(def, at), ...only(props, (key) => key !== "default") };
    }
    case "pipe": {
      const [input, output] = [definitionOf(def.in), definitionOf(def.out)];
      const isCodec = def.transform !== undefined;
      if (isCodec || input.type === "transform" || output.type === "transform") at.spent.transforms++;
      if (input.type === "transform") return unwrap(def.out);
      return unwrap(def.in, (isCodec || output.type === "transform") && !output.checks?.length ? 0 : 1);
    }
    case "lazy":
      if (!isAnyJson(def)) return unwrap(def.getter());
  }

  const props = shapeOf(schema, at, meta);
  const own = meta[rules]?.length ?? 0;
  if (refinements > own)
    refuse(
      path,
      `has more checks that only zod can run (${refinements}) than CEL rules (${own}): a .refine(), .superRefine(), .check(), .pipe() or a format with code of its own`,
      `Add a rule for each to the same schema, as .meta({ "${rules}": [{ rule: "self.min <= self.max", message: "..." }] }), or move the check into your code`,
    );
  const maxProperties = props.maxProperties ?? meta.maxProperties;
  // A record, a union or an intersection can bring rules from its parts.
  return withoutUndefined({ ...props, ...meta, [rules]: rulesOf(props, meta), maxProperties });
}

const instead: Partial<Record<Definition["type"], string>> = {
  date: "z.iso.datetime()",
  bigint: "z.int() or a string",
  set: 'z.array().meta({ "x-kubernetes-list-type": "set" })',
  map: "z.record()",
  undefined: ".optional()",
  custom: "z.looseObject({}), or to keep its type, const schema: z.ZodType<T, T> = z.any()",
};

function shapeOf(schema: Schema, at: Place, meta: Props): Props {
  const def = definitionOf(schema);
  const { path } = at;
  switch (def.type) {
    case "string":
    case "template_literal":
    case "number":
    case "boolean":
      return scalarProps(schema, meta, path);
    case "null":
      return enumProps([null], path);
    case "enum":
      return enumProps(util.getEnumValues(def.entries), path);
    case "literal":
      return enumProps(def.values, path);
    case "any":
    case "unknown":
    case "lazy":
      return unknownProps(meta);
    case "record":
      return recordProps(def, at, meta);
    case "array": {
      const size = sizeOf(schema);
      return {
        ...size,
        type: "array",
        items: propsOf(def.element, inside(at, "[]", meta.maxItems ?? size.maxItems ?? Infinity)),
      };
    }
    case "tuple": {
      const maxItems = def.rest ? undefined : def.items.length;
      const all = [...def.items, ...(def.rest ? [def.rest] : [])];
      const [items, ...others] = all.map((item) => propsOf(item, inside(at, "[]", maxItems ?? Infinity)));
      if (!items || items["default"] !== undefined || others.some((other) => !sameJson(other, items)))
        refuse(
          path,
          "is a tuple, and the items of a list in a CRD are all alike",
          "Use z.object(), with a name for each item",
        );
      return { type: "array", items, minItems: def.items.findLastIndex(isRequired) + 1, maxItems, ...sizeOf(schema) };
    }
    case "object": {
      const props = objectProps(Object.entries(def.shape), at);
      if (!def.catchall) return props;
      if (definitionOf(def.catchall).type === "never") return { ...props, additionalProperties: false };
      const others = propsOf(def.catchall, inside(at, ".*", meta.maxProperties ?? Infinity));
      const isLoose = sameJson(others, anything);
      return isLoose ? { ...props, [preserveUnknown]: true } : { ...props, additionalProperties: others };
    }
    case "union": {
      const options = optionsOf(def).map((option) => propsOf(option, at));
      // The author may give the branches, or say that the server is not to check the type.
      if (meta.anyOf || (meta[preserveUnknown] && options.some(({ type }) => type !== "object")))
        return { nullable: options.some((option) => option["nullable"]) || undefined };
      return unionProps(options, def.inclusive === false ? "oneOf" : "anyOf", path);
    }
    case "intersection":
      return intersectionProps([propsOf(def.left, at), propsOf(def.right, at)], path);
    default:
      return refuse(
        path,
        `is a z.${def.type}(), which a CRD cannot describe`,
        `Use ${instead[def.type] ?? "a type that JSON has, or z.unknown()"}`,
      );
  }
}

const anything = { [preserveUnknown]: true, nullable: true };

/** A type from `.meta()` must not make the server drop what zod keeps. */
function unknownProps(meta: Props): Props {
  if (meta.type === "array") return { items: anything };
  if (meta.type === "object" && !meta.additionalProperties) return { [preserveUnknown]: true };
  return meta.type || meta[intOrString] || meta[preserveUnknown] ? {} : anything;
}

function inside(at: Place, step: string, copies = 1): Place {
  return { ...at, path: at.path + step, copies: at.copies * Math.max(copies, 1) };
}

function enumProps(values: z.core.util.Primitive[], path: string): Props {
  const options = values.flatMap((value): Props[] => {
    if (typeof value === "bigint" || typeof value === "symbol")
      refuse(path, `is a ${typeof value}`, "Use a number or a string");
    if (value === null) return [{ type: "string", nullable: true, enum: [null] }];
    return value === undefined ? [] : [{ type: typeof value, enum: [value] }];
  });
  const props = unionProps(options, "anyOf", path);
  // zod's own type for a numeric literal. CEL rules that compare it depend on that.
  return props.type === "integer" ? { ...props, type: "number" } : props;
}

function objectProps(all: [string, Schema][], at: Place): Props {
  const fields = all.filter(([, field]) => !isForbidden(field));
  const forbidden = all.filter(([, field]) => isForbidden(field)).map(([name]) => absent(name));
  const properties = Object.fromEntries(fields.map(([name, field]) => [name, propsOf(field, inside(at, `.${name}`))]));
  const required = fields.filter(([, field]) => isRequired(field)).map(([name]) => name);
  return withLimits({ type: "object", properties, required: required.length > 0 ? required : undefined }, forbidden);
}

function recordProps(def: z.core.$ZodRecordDef, at: Place, meta: Props): Props {
  const key = propsOf(def.keyType, inside(at, " (a key)"));
  const names = key.enum?.map(String);
  const isComplete = def.keyType._zod.values && !def.partial;
  const maxProperties = names ? Math.min(names.length, meta.maxProperties ?? Infinity) : meta.maxProperties;
  const map = {
    type: "object",
    additionalProperties: propsOf(def.valueType, inside(at, ".*", maxProperties ?? Infinity)),
  };
  const conditions = names ? [`k in ${JSON.stringify(names)}`] : keyConditions(key, at.path);
  if (conditions.length === 0) return map;
  if (def.mode === "loose")
    refuse(at.path, "is a z.looseRecord(), whose values a CRD cannot check by key", "Use z.record()");
  // Unlike an object, a record may lack a key whose value is z.unknown().
  const needsAll = isComplete && isRequired(def.valueType) && !z.safeParse(def.valueType, undefined).success;
  if (names && needsAll) return { ...map, required: names, maxProperties };

  const checked = withKeyRule({ ...map, maxProperties }, conditions, at);
  const hasDefaults = isComplete && map.additionalProperties["default"] !== undefined;
  // Named fields get defaults and need no rule, but an author's rule could not read them as a map.
  if (names && !meta[rules] && (hasDefaults || "cause" in checked)) {
    const value = isComplete ? map.additionalProperties : only(map.additionalProperties, (word) => word !== "default");
    return {
      type: "object",
      properties: Object.fromEntries(names.map((name) => [name, value])),
      additionalProperties: false,
    };
  }
  return "cause" in checked ? refuse(at.path, checked.cause, checked.advice) : checked.map;
}

function defaultOf(
  def: z.core.$ZodDefaultDef | z.core.$ZodPrefaultDef | z.core.$ZodCatchDef,
  at: Place,
): Json | undefined {
  const read = (): unknown =>
    def.type === "catch"
      ? def.catchValue({ value: undefined, input: undefined, issues: [], error: { issues: [] } })
      : def.defaultValue;
  const value = read();
  if (value === undefined) return undefined;
  const problem = z.safeParse(def.innerType, value).error?.issues[0];
  if (problem)
    refuse(
      [at.path, ...problem.path].join("."),
      `has a default that is not valid (${problem.message})`,
      "Correct the default, or use .optional()",
    );
  if (!sameJson(value, read()))
    refuse(
      at.path,
      "has a default that changes, and a CRD holds one value",
      "Use .optional(), and set it in your code",
    );
  if (value === null && at.typesStored)
    refuse(at.path, "has the default null, which the API server ignores", "Use .nullish()");
  return parseJson(JSON.stringify(value));
}
