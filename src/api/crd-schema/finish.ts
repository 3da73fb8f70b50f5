// The last pass over a schema: what the API server demands of defaults, lists and rules.
import { isJsonObject, type Json } from "../json.ts";
import {
  admitNull,
  fieldOf,
  intOrString,
  mapProperties,
  preserveUnknown,
  type Props,
  refuse,
  rules,
  valuesOf,
  withoutUndefined,
} from "./props.ts";

export function finish(props: Props, path: string): Props {
  const values = valuesOf(props);
  const hasFields = Object.keys(props.properties ?? {}).length > 0;
  if (hasFields && values)
    refuse(
      path,
      "has both named fields and a .catchall()",
      "Move the other keys into a z.record(), or use z.looseObject()",
    );
  if (props[rules] && !isVisibleToCel(props))
    refuse(
      path,
      "has a CEL rule, and CEL cannot read a value of unknown type",
      "Give it a type, or check it in your code",
    );
  if (
    props["x-kubernetes-embedded-resource"] &&
    (props.type !== "object" || values || !(hasFields || props[preserveUnknown]))
  )
    refuse(
      path,
      "is an embedded resource, which must be an object with named or unknown fields",
      "Use z.looseObject({})",
    );
  checkList(props, path);

  const result = {
    ...admitNull(props),
    properties: mapProperties(props, (field, name) => finish(field, `${path}.${name}`)),
    items: props.items && finish(props.items, `${path}[]`),
    // The API server drops or refuses unknown fields anyway, and forbids saying so.
    additionalProperties: values
      ? finish(values, `${path}.*`)
      : hasFields && !props.additionalProperties
        ? undefined
        : props.additionalProperties,
  };
  if (props["default"] === undefined) return withoutUndefined(result);
  // The API server runs rules on a default as it is written, before the defaults of its fields.
  const filled = withDefaults(props["default"], props, path);
  return withoutUndefined({ ...result, default: JSON.stringify(props).includes(rules) ? filled : props["default"] });
}

export function isVisibleToCel(props: Props): boolean {
  const inner = props.items ?? valuesOf(props);
  return inner ? isVisibleToCel(inner) : props.type !== undefined || props[intOrString] === true;
}

function withDefaults(value: Json, props: Props, path: string): Json {
  if (Array.isArray(value)) return value.map((item) => withDefaults(item, props.items ?? {}, `${path}[]`));
  if (!isJsonObject(value) || props.type !== "object" || props["x-kubernetes-embedded-resource"]) return value;
  const names = new Set([...Object.keys(value), ...Object.keys(props.properties ?? {})]);
  const entries = [...names].flatMap((name): [string, Json | undefined][] => {
    const field = fieldOf(props, name) ?? valuesOf(props);
    if (!field && !props[preserveUnknown])
      refuse(`${path}.${name}`, "is in a default but not in the schema", "Remove it from the default");
    const given = Object.hasOwn(value, name) ? value[name] : field?.["default"];
    return given === undefined ? [] : [[name, withDefaults(given, field ?? {}, `${path}.${name}`)]];
  });
  return Object.fromEntries(entries);
}

const isScalar = (props: Props): boolean => props.type !== "object" && props.type !== "array";

function checkList(props: Props, path: string): void {
  const { items, "x-kubernetes-list-type": type, "x-kubernetes-list-map-keys": keys = [] } = props;
  if (props["uniqueItems"])
    refuse(path, "has uniqueItems, which a CRD forbids", 'Use .meta({ "x-kubernetes-list-type": "set" })');
  if (type === undefined && keys.length === 0) return;
  if (!items || (type !== "map" && type !== "set" && type !== "atomic") || (type === "map") !== keys.length > 0)
    refuse(
      path,
      "has an x-kubernetes-list-type that is not valid",
      'Put it on a z.array(), as "atomic", "set", or "map" with x-kubernetes-list-map-keys',
    );
  if (type !== "atomic" && items["nullable"])
    refuse(path, `is a ${type} of items that may be null`, "Remove .nullable()");
  const isAtomic =
    items.type === "object"
      ? items["x-kubernetes-map-type"] === "atomic"
      : (items["x-kubernetes-list-type"] ?? "atomic") === "atomic";
  if (type === "set" && !isAtomic)
    refuse(path, "is a set of items that are not atomic", 'Use the list type "map", with x-kubernetes-list-map-keys');
  for (const name of keys) {
    const key = fieldOf(items, name);
    if (!key || !isScalar(key) || key["nullable"] || !(items.required?.includes(name) || key["default"] !== undefined))
      refuse(
        `${path}[].${name}`,
        "cannot be a key of its list",
        "Make it a string or number that is required or has a default",
      );
  }
}
