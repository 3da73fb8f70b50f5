// A CRD gives each field one shape. So a union becomes the shape that all its variants fit, and a branch for each
// variant with the rest of its limits. Branches, unlike CEL rules, have no cost that a long list could exceed.
import { sameJson } from "../json.ts";
import {
  absent,
  admitNull,
  annotations,
  fieldOf,
  intOrString,
  limits,
  mapProperties,
  only,
  preserveUnknown,
  type Props,
  refuse,
  rules,
  valuesOf,
  withLimits,
  withoutUndefined,
} from "./props.ts";

const isEmpty = (props: object): boolean => Object.keys(props).length === 0;
const allSame = (values: unknown[]): boolean => values.every((value) => sameJson(value, values[0]));
const typeOf = (props: Props): string => props.type ?? (props[intOrString] ? "int-or-string" : "unknown");
const fieldNames = (all: Props[]): string[] => [
  ...new Set(all.flatMap((props) => Object.keys(props.properties ?? {}))),
];
const fieldsNamed = (all: Props[], name: string): Props[] =>
  all.map((props) => fieldOf(props, name)).filter((field) => field !== undefined);
const isNull = (props: Props): boolean => sameJson(props.enum, [null]);
const isWhole = (props: Props): boolean => props.type === "integer" || !!props.enum?.every(Number.isInteger);

export function unionProps(options: Props[], keyword: "anyOf" | "oneOf", path: string): Props {
  const anything = options.find((option) => typeOf(option) === "unknown" && !option[rules]);
  const values = options.filter((option) => !isNull(option)).map((option) => only(option, (key) => key !== "nullable"));
  if (anything || values.length === 0)
    return anything ?? options[0] ?? refuse(path, "allows no value", "Remove it, or give it an option");
  const nullable = options.some((option) => option["nullable"]) || undefined;
  const [strings, numbers] = [values.filter(({ type }) => type === "string"), values.filter(isWhole)];
  const integers = numbers.map((option) => ({ ...option, type: "integer" }));
  if (integers.length === values.length) return { ...either(integers, keyword, path), nullable };
  if (integers.length === 0 || strings.length + integers.length < values.length)
    return { ...either(values, keyword, path), nullable };

  if (keyword === "oneOf" && values.length > 2)
    refuse(path, "is a z.xor() of integers and strings, which a CRD cannot count", "Use z.union()");

  // A limit on strings lets every integer pass, and the reverse, so both sets of limits can apply at once.
  const sides = [integers, strings].map((side) => either(side.flatMap(withoutEnum), "anyOf", path));
  if (sides.some((side) => side[rules]))
    refuse(path, "has a rule on one of its types", "Put the rule on the union, and test type(self)");
  const types = { [intOrString]: true, anyOf: [{ type: "integer" }, { type: "string" }] };
  return { ...both([types, both(sides)]), type: undefined, nullable };
}

/** `enum` and `format` would also apply to the other type of an int-or-string. */
function withoutEnum({ enum: values, ...props }: Props): Props[] {
  if (!values) return [props.pattern && props.format !== "uri" ? { ...props, format: undefined } : props];
  if (props.type === "integer") return values.map((n) => ({ ...props, minimum: Number(n), maximum: Number(n) }));
  const words = values.filter((value) => typeof value === "string");
  return [{ ...props, pattern: `^(${words.map((word) => word.replaceAll(/[$(-+.?[-^{-}]/g, "\\$&")).join("|")})$` }];
}

function either(variants: Props[], keyword: "anyOf" | "oneOf", path: string): Props {
  const shape = commonShape(variants, path);
  const branches = variants.map((variant) => branchOf(variant, shape, path));
  const isCovered = shape.enum && branches.every((branch) => Object.keys(branch).every((key) => key === "enum"));
  const isNeeded = keyword === "oneOf" ? variants.length > 1 : !isCovered && !branches.some(isEmpty);
  if (!isNeeded) return shape;
  const tag = shape.required?.find((name) => isTag(fieldsNamed(variants, name)));
  if (tag === undefined) return both([shape, { [keyword]: branches }]);
  // The API server reports the errors of one branch of a `oneOf`. With a `oneOf` for each variant, that is the right one.
  const allOf = fieldsNamed(variants, tag).map((field, index) => ({
    oneOf: [branches[index] ?? {}, { not: { required: [tag], properties: { [tag]: { enum: field.enum } } } }],
  }));
  return both([shape, { allOf }]);
}

/** Whether each variant has values of this field that no other has. */
function isTag(fields: Props[]): boolean {
  const values = fields.flatMap((field) => field.enum ?? []);
  return fields.every((field) => field.enum && !field["nullable"]) && new Set(values).size === values.length;
}

/** The narrowest schema without branches of its own that every variant fits. */
function commonShape(variants: Props[], path: string): Props {
  const [first = {}] = variants;
  if (allSame(variants)) return first;
  const types = [...new Set(variants.map(typeOf))];
  if (types.length > 1 && variants.every(isWhole))
    return commonShape(
      variants.map((variant) => ({ ...variant, type: "integer" })),
      path,
    );
  if (types.length > 1)
    refuse(
      path,
      `may be ${types.join(" or ")}, and a field of a CRD has one type`,
      "Use one type, a field for each, z.union([z.int(), z.string()]), or z.unknown() and check it in your code",
    );

  const shape: Props = {};
  for (const key of new Set(variants.flatMap((variant) => Object.keys(variant)))) {
    const values = variants.map((variant) => variant[key]);
    if (allSame(values)) shape[key] = values[0];
    else if (key === "default") refuseDefault(path);
    else if (key === preserveUnknown) shape[key] = true;
    else if (key === "additionalProperties" && !variants.some(valuesOf)) continue;
    else if (![...annotations, ...limits, "properties", "items"].includes(key))
      refuse(
        path,
        `has variants that differ in ${key}, which a CRD cannot tell apart`,
        "Make them agree, set it on the union itself, or give each variant a field of its own",
      );
  }
  // An exclusive bound is two keywords, which mean nothing apart.
  if (shape.minimum === undefined) delete shape["exclusiveMinimum"];
  if (shape.maximum === undefined) delete shape["exclusiveMaximum"];
  if (variants.every((variant) => variant.enum))
    shape.enum = [...new Set(variants.flatMap(({ enum: all = [] }) => all))];
  if (first.items)
    shape.items = commonShape(
      variants.map(({ items = {} }) => items),
      `${path}[]`,
    );
  if (!variants.some(({ properties }) => properties)) return shape;

  const fields = fieldNames(variants).map((name): [string, Props] => {
    const found = fieldsNamed(variants, name);
    const field = commonShape(found, `${path}.${name}`);
    if (field["default"] !== undefined && found.length < variants.length) refuseDefault(`${path}.${name}`);
    return [name, { ...only(found[0] ?? {}, (key) => annotations.includes(key)), ...keptFor(variants, name, field) }];
  });
  const required = first.required?.filter((name) => variants.every((variant) => variant.required?.includes(name)));
  return { ...shape, properties: Object.fromEntries(fields), required: required?.length ? required : undefined };
}

/** A loose object that does not name a field keeps all that is in it, so the server must too. */
function keptFor(objects: Props[], name: string, field: Props): Props {
  return objects.some((object) => object[preserveUnknown] && !fieldOf(object, name)) ? loosen(field) : field;
}

function loosen(props: Props): Props {
  const values = valuesOf(props);
  if (values) return { ...props, additionalProperties: loosen(values) };
  if (props.items) return { ...props, items: loosen(props.items) };
  const isOpen = props.properties && props.additionalProperties !== false;
  return { ...props, ...(isOpen && { [preserveUnknown]: true }), properties: mapProperties(props, loosen) };
}

function refuseDefault(path: string): never {
  return refuse(
    path,
    "has a default that not every variant of its union has, and the API server would set it in all of them",
    "Move the field into an object that only its variant has, or make it .optional() and default it in your code",
  );
}

/** The limits of a variant that `shape` does not already set. */
function branchOf(variant: Props, shape: Props, path: string): Props {
  const [own, shared] = [admitNull(variant), admitNull(shape)];
  const isBound = (key: string): boolean => /m(in|ax)imum$/i.test(key);
  const sameBounds = sameJson(only(own, isBound), only(shared, isBound));
  const branch = only(
    own,
    (key) => limits.includes(key) && !(isBound(key) ? sameBounds : sameJson(own[key], shared[key])),
  );
  const items = variant.items && branchOf(variant.items, shape.items ?? {}, `${path}[]`);
  if (items && !isEmpty(items)) branch.items = items;
  const fields = Object.entries(
    mapProperties(variant, (field, name) => branchOf(field, fieldOf(shape, name) ?? {}, `${path}.${name}`)) ?? {},
  ).filter(([, field]) => !isEmpty(field));
  if (fields.some(([name]) => name === "metadata"))
    refuse(`${path}.metadata`, "differs between variants, which a CRD forbids for a field of this name", "Rename it");
  if (fields.length > 0) branch.properties = Object.fromEntries(fields);

  const foreign =
    variant.additionalProperties === false ? fieldNames([shape]).filter((name) => !fieldOf(variant, name)) : [];
  return withLimits(branch, foreign.map(absent));
}

export function intersectionProps(sides: Props[], path: string): Props {
  if (allSame(sides)) return sides[0] ?? {};
  if (!allSame(sides.map(typeOf)) || !["object", "string"].includes(sides[0]?.type ?? "") || sides.some(valuesOf))
    refuse(path, "is an intersection of schemas that a CRD cannot merge", "Write it as one schema, or use .extend()");
  const fields = fieldNames(sides).map((name): [string, Props] => [
    name,
    keptFor(sides, name, intersectionProps(fieldsNamed(sides, name), `${path}.${name}`)),
  ]);
  const required = [...new Set(sides.flatMap((side) => side.required ?? []))];
  return {
    ...both(sides.map((side) => only(side, (key) => key !== "required"))),
    properties: sides[0]?.type === "object" ? Object.fromEntries(fields) : undefined,
    required: required.length > 0 ? required : undefined,
    nullable: sides.every((side) => side["nullable"]) || undefined,
    additionalProperties: sides.every((side) => side.additionalProperties === false) ? false : undefined,
  };
}

/** The keywords of two schemas in one. A limit that both set is repeated under `allOf`. */
function both([left = {}, right = {}]: Props[]): Props {
  const repeated = only(right, (key) => limits.includes(key) && key !== "allOf" && left[key] !== undefined);
  const allOf = [...(left.allOf ?? []), ...(right.allOf ?? []), ...(isEmpty(repeated) ? [] : [repeated])];
  const allRules = [...(left[rules] ?? []), ...(right[rules] ?? [])];
  return {
    ...withoutUndefined(right),
    ...withoutUndefined(left),
    allOf: allOf.length > 0 ? allOf : undefined,
    [rules]: allRules.length > 0 ? allRules : undefined,
  };
}
