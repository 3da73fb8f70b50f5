import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { isKubeObject, type KubeObject } from "../../api/object.ts";
import { fileParser, readObjects, reasonToIgnore } from "../../release/format/documents.ts";
import type { Problem } from "../../release/format/release.ts";
import { crdFor, type Kind } from "../../sdk/define-kind.ts";
import { definition } from "../../sdk/types/objects.ts";
import type { ManifestSource } from "./types.ts";

export const isCrd = (object: KubeObject): boolean => isKind(object, kinds.crd);

/** The objects of the sources, in order. Each source must have one, so that a wrong path does not go unnoticed. */
export function readManifests(sources: readonly ManifestSource[], only?: "CRDs"): KubeObject[] {
  // A string would be taken letter by letter.
  const isList: boolean = Array.isArray(sources);
  if (!isList) throw new Error('give a list of objects, kinds and paths, such as ["manifests"]');
  return sources.flatMap((source, index) => {
    if (typeof source === "string") return readPath(resolve(source), only);
    if (source instanceof URL) return readPath(fileURLToPath(source), only);
    const object = isDefinedKind(source) ? crdFor(source) : source;
    if (isKubeObject(object) && (!only || isCrd(object))) return object;
    throw new Error(`item ${index + 1} is not ${only ? "a CRD" : "an object"}, a kind from defineKind or a path`);
  });
}

/** An object of a defined kind has the definition too, since the kind is spread into it. */
function isDefinedKind(source: unknown): source is Kind {
  return typeof source === "object" && source !== null && definition in source && !("metadata" in source);
}

function readPath(path: string, only?: "CRDs"): KubeObject[] {
  const names = statSync(path).isDirectory() ? readdirSync(path).toSorted() : undefined;
  const files = names?.filter((name) => !reasonToIgnore(name)).map((name) => join(path, name)) ?? [path];
  const objects = files.flatMap((file) => readFile(file, only));
  const hint = names ? " in its .yaml, .yml and .json files; subfolders are not read" : "";
  if (objects.length === 0) throw new Error(`${path} has no ${only ?? "objects"}${hint}`);
  return objects;
}

function readFile(file: string, only?: "CRDs"): KubeObject[] {
  const parsed = fileParser()(file, readFileSync(file));
  // What is skipped need not be a valid object: a kustomization has no name.
  const documents = parsed.documents.filter(
    ({ value }) => !only || /^CustomResourceDefinition|List$/.test(stringAt(value, "kind") ?? ""),
  );
  const problems: Problem[] = [];
  const objects = readObjects({ ...parsed, documents }, problems).map(({ body }) => body);
  if (problems[0]) throw new Error(`${file}:${problems[0].line}: ${problems[0].message}`);
  return only ? objects.filter(isCrd) : objects;
}
