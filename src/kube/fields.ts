// Field sets in the FieldsV1 format of `metadata.managedFields`: `f:name` for a field, `k:{…}` and `v:…` for a list
// item, and `.` for a node that is itself owned.
import { isJsonObject, type Json, type JsonObject, parseJson, sameJson, stringAt } from "../api/json.ts";

/** FieldsV1 segments. */
export type FieldPath = readonly string[];
/** Readable segments: field names, and `[name]` for a list item. */
export type PlainPath = readonly string[];
export type Member = { path: FieldPath; isLeaf: boolean };

export function childrenOf(set: JsonObject | undefined): [segment: string, set: JsonObject][] {
  const children: [string, JsonObject][] = [];
  for (const segment in set) {
    const child = set[segment];
    if (segment !== "." && isJsonObject(child)) children.push([segment, child]);
  }
  return children;
}

export function hasChildren(set: JsonObject | undefined): boolean {
  for (const segment in set) if (segment !== "." && isJsonObject(set[segment])) return true;
  return false;
}

export function subset(set: JsonObject | undefined, segment: string): JsonObject | undefined {
  const child = set?.[segment];
  return isJsonObject(child) ? child : undefined;
}

export function membersOf(set: JsonObject | undefined): Member[] {
  const members: Member[] = [];
  const visit = (node: JsonObject | undefined, parent: FieldPath): void => {
    for (const [segment, child] of childrenOf(node)) {
      const [path, isLeaf] = [[...parent, segment], !hasChildren(child)];
      if (isLeaf || "." in child) members.push({ path, isLeaf });
      if (!isLeaf) visit(child, path);
    }
  };
  visit(set, []);
  return members;
}

export function toFieldSet(members: readonly Member[]): JsonObject {
  const root: JsonObject = {};
  for (const { path } of members.toSorted((a, b) => b.path.length - a.path.length)) {
    let node = root;
    for (const segment of path) node = node[segment] = subset(node, segment) ?? {};
    if (Object.keys(node).length > 0) node["."] = {};
  }
  return root;
}

export function contains(set: JsonObject, path: FieldPath): boolean {
  return path.reduce<JsonObject | undefined>(subset, set) !== undefined;
}

/** The child of `value` that a segment names. A list item still matches if it omits a key field that has a default. */
export function childAt(value: Json | undefined, segment: string): Json | undefined {
  const name = segment.slice(2);
  if (segment.startsWith("f:")) return isJsonObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
  if (!Array.isArray(value)) return undefined;
  const key = parseJson(name);
  if (!isJsonObject(key)) return value.find((item) => sameJson(item, key));
  const items = value.filter(isJsonObject);
  const fields = Object.entries(key);
  return (
    items.find((item) => fields.every(([field, wanted]) => item[field] === wanted)) ??
    items.find((item) => fields.every(([field, wanted]) => (item[field] ?? wanted) === wanted))
  );
}

export function hasPath(value: Json, path: FieldPath): boolean {
  return path.reduce<Json | undefined>(childAt, value) !== undefined;
}

/** Maps each item of a list to its field set. */
export function itemSets(list: Json[], set: JsonObject | undefined): Map<Json | undefined, JsonObject> {
  return new Map(childrenOf(set).map(([segment, child]) => [childAt(list, segment), child]));
}

export function itemLabel(item: Json): string {
  return `[${stringAt(item, "name") ?? "*"}]`;
}

export function plainPath(path: FieldPath): PlainPath {
  return path.map((segment) => {
    if (segment.startsWith("f:")) return segment.slice(2);
    const key = parseJson(segment.slice(2));
    return `[${(isJsonObject(key) ? Object.values(key) : [key]).map((part) => (typeof part === "string" ? part : JSON.stringify(part))).join(",")}]`;
  });
}

/** `spec.template.spec.containers[web].image`. */
export function formatPath(path: PlainPath): string {
  return path.map((segment, index) => (index === 0 || segment.startsWith("[") ? segment : `.${segment}`)).join("");
}
