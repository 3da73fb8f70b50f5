import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Json } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey, refOf, type KubeObject } from "../../api/object.ts";
import { annotationKeys, ignoredFields, type Annotations } from "./annotations.ts";
import type { SourceObject } from "./documents.ts";
import { hookProblems } from "./hooks.ts";
import { outlineOf } from "./outline.ts";
import { pointProblems } from "./point-of-no-return.ts";
import type { Manifest } from "./release.ts";

/** The run level and component in a name such as `0000_50_shop_01_web.yaml`. */
export function parseFileName(file: string): Pick<Manifest, "runLevel" | "component"> {
  const [, runLevel, component] = /^0000_(\d+)_([a-zA-Z0-9]+(?:-[a-zA-Z0-9]+)*)_/.exec(posix.basename(file)) ?? [];
  return { runLevel, component };
}

/** Upstream's order of file names: by their bytes in UTF-8. */
export const compareNames = (a: string, b: string): number => Buffer.from(a).compare(Buffer.from(b));

function isSorted(value: Json | undefined): boolean {
  if (typeof value !== "object" || value === null) return true;
  if (Array.isArray(value)) return value.every(isSorted);
  let previous = "";
  for (const key in value) {
    if (key < previous || !isSorted(value[key])) return false;
    previous = key;
  }
  return true;
}

/** Unlike `canonicalJson`, this sorts keys that are numbers as text, as upstream's hash needs; and it is faster. */
function sortedJson(value: Json | undefined): string {
  // Most of a release is generated CRDs, which come sorted.
  if (typeof value !== "object" || value === null || isSorted(value)) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(",")}]`;
  let text = "";
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) text += `${text && ","}${JSON.stringify(key)}:${sortedJson(value[key])}`;
  }
  return `{${text}}`;
}

/** An annotation with no value is null in YAML. The API server treats it as the empty string. */
export function annotationsOf({ metadata }: KubeObject): Annotations {
  return Object.fromEntries(Object.entries(metadata.annotations ?? {}).map(([key, value]) => [key, value ?? ""]));
}

/** Why the object could never be applied. */
export function applyProblems({ metadata: { name, namespace } }: KubeObject, annotations: Annotations): string[] {
  const problems: string[] = [];
  if ((annotations[annotationKeys.delete] ?? "true") !== "true") {
    problems.push(`${annotationKeys.delete} must be "true", or absent`);
  }
  if (/^\.\.?$|[/%\p{Cc}]/u.test(name)) {
    problems.push("metadata.name cannot be . or .., nor hold /, % or a control character");
  }
  if (namespace && !/^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/.test(namespace)) {
    problems.push("metadata.namespace must be up to 63 lower-case letters, digits and inner dashes");
  }
  for (const path of ignoredFields(annotations).filter((path) => !/^[A-Za-z]/.test(path))) {
    problems.push(`${annotationKeys.ignoreFields} lists "${path}", which is not a field path such as spec.replicas`);
  }
  return [...problems, ...hookProblems(annotations), ...pointProblems(annotations)];
}

export const digestOfJson = (json: string): string => createHash("sha256").update(json).digest("hex").slice(0, 16);

export function toManifest(file: string, { body, line }: SourceObject): Manifest {
  const json = sortedJson(body);
  // Copy the strings: the parser's are slices, which would keep the whole file in memory.
  const { ref, annotations } = structuredClone({ ref: refOf(body), annotations: annotationsOf(body) });
  return {
    file,
    line,
    ref,
    key: objectKey(ref),
    ...parseFileName(file),
    annotations,
    createOnly: annotations[annotationKeys.createOnly]?.toLowerCase() === "true",
    delete: annotations[annotationKeys.delete] === "true",
    content: json,
    ...(isKind(body, kinds.crd) && { outline: JSON.stringify(outlineOf(body)) }),
    digest: digestOfJson(json),
  };
}
