// The dialect of OpenAPI that a CRD takes: Kubernetes' JSONSchemaProps.
import * as z from "zod";
import type { Json } from "../json.ts";

export type Props = {
  type?: string;
  format?: string;
  pattern?: string;
  enum?: Json[];
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  maxProperties?: number;
  items?: Props;
  properties?: Record<string, Props>;
  required?: string[];
  /** `false` marks a strict object until `finish` removes it. */
  additionalProperties?: Props | boolean;
  allOf?: Props[];
  anyOf?: Props[];
  oneOf?: Props[];
  "x-kubernetes-validations"?: Json[];
  "x-kubernetes-list-map-keys"?: string[];
  [keyword: string]: Json | undefined;
};

export const rules = "x-kubernetes-validations";
export const preserveUnknown = "x-kubernetes-preserve-unknown-fields";
export const intOrString = "x-kubernetes-int-or-string";

const words = (text: string): string[] => text.split(/\s+/);

export const annotations = ["description", "title", "example", "externalDocs"];

/** What limits a value without giving it a shape. Only these, `properties` and `items` may be inside `anyOf` and its like. */
export const limits = words(`format pattern enum minLength maxLength minItems maxItems minProperties maxProperties
  minimum maximum exclusiveMinimum exclusiveMaximum multipleOf required allOf anyOf oneOf not`);

export const keywords = [
  ...annotations,
  ...limits,
  ...words("type nullable default items properties additionalProperties uniqueItems"),
  ...words("list-type list-map-keys map-type embedded-resource").map((name) => `x-kubernetes-${name}`),
  rules,
  preserveUnknown,
  intOrString,
];

export function refuse(path: string, cause: string, advice: string): never {
  throw new Error(`cannot make a CRD: ${path} ${cause}. ${advice}.`);
}

/** What zod emits and what an author puts in `.meta()` is checked in detail by the API server. */
export const propsSchema = z.custom<Props>();

export function only(props: Props, wanted: (keyword: string) => boolean): Props {
  return Object.fromEntries(Object.entries(props).filter(([keyword, value]) => value !== undefined && wanted(keyword)));
}

/** In a spread, an `undefined` would override a keyword that is set. */
export const withoutUndefined = (props: Props): Props => only(props, () => true);

export function mapProperties(props: Props, map: (field: Props, name: string) => Props): Props["properties"] {
  return props.properties && Object.fromEntries(Object.entries(props.properties).map(([k, v]) => [k, map(v, k)]));
}

export function fieldOf({ properties = {} }: Props, name: string): Props | undefined {
  return Object.hasOwn(properties, name) ? properties[name] : undefined;
}

export function valuesOf(props: Props): Props | undefined {
  return typeof props.additionalProperties === "object" ? props.additionalProperties : undefined;
}

export function withLimits(props: Props, more: Props[]): Props {
  return more.length === 0 ? props : { ...props, allOf: [...(props.allOf ?? []), ...more] };
}

export const absent = (name: string): Props => ({ not: { required: [name] } });

/** The API server matches null against no `enum`, not even one that lists it. It skips `allOf` for null. */
export function admitNull(props: Props): Props {
  if (!props["nullable"] || !props.enum) return props;
  return withLimits({ ...props, enum: undefined }, [{ enum: props.enum }]);
}
