// Trims watched objects before they are cached, like an informer's transform.
import { isJsonObject, type Json } from "../../../api/json.ts";
import { isKind, kinds } from "../../../api/kinds.ts";
import type { KindRef, KubeObject } from "../../../api/object.ts";
import { hasExpressions } from "../../../release/format/expressions.ts";
import { nonStatusEntries } from "./managers.ts";
import { shortHash } from "../../../api/hash.ts";

/** Longer than any annotation that Keelson reads. */
const maxKeptLength = 128;

/** CRDs are watched as metadata only. They are most of a release's bytes, and `generation` shows when to read one. */
export function isWatchedWhole(kind: KindRef): boolean {
  return !isKind(kind, kinds.crd);
}

/** Replaces a cached value that is only ever compared. */
export function valueDigest(value: string): string {
  return `sha256:${shortHash(value)}`;
}

function withDigests(map: Json | undefined, maxLength: number): Record<string, string> | undefined {
  if (!isJsonObject(map)) return undefined;
  const shorten = ([key, value]: [string, Json | undefined]): [string, string][] =>
    typeof value === "string" ? [[key, value.length > maxLength ? valueDigest(value) : value]] : [];
  return Object.fromEntries(Object.entries(map).flatMap(shorten));
}

/** What drift detection and readiness need of an object. Never write it back: some values are only digests. */
export function trimForCache(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const isSecret = isKind(object, kinds.secret);
  // An expression may read any value, but never a Secret's.
  const maxLength = hasExpressions(object.metadata) && !isSecret ? Infinity : maxKeptLength;
  const annotations = withDigests(object.metadata.annotations, maxLength);
  const metadata = { ...object.metadata, annotations, managedFields: nonStatusEntries(object) };
  if (!isWatchedWhole(object)) return { apiVersion, kind, metadata };
  const trimmed: KubeObject = { ...object, metadata };
  for (const key of isSecret || isKind(object, kinds.configMap) ? ["data", "binaryData"] : [])
    trimmed[key] = withDigests(object[key], isSecret ? 0 : maxLength);
  return trimmed;
}
