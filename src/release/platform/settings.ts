// A component's settings in one profile, with the files that they name read in.
import { readFileSync } from "node:fs";
import { isJsonObject, parseJson, type JsonObject } from "../../api/json.ts";
import { codeOf } from "../../api/text.ts";
import { decodeText } from "../../yaml/decode.ts";
import { fileParser } from "../format/documents.ts";
import { defaultApiVersions, defaultKubeVersion } from "./capabilities.ts";
import type { FieldPath, Platform } from "./file.ts";
import { atField, throwIfAny } from "./problems.ts";
import type { ComponentSpec, Patch, Settings } from "./schema.ts";

export type LoadedPatch = Omit<Patch, "path"> & { field: FieldPath };
export type Resolved = { values: JsonObject; patches: LoadedPatch[]; kubeVersion: string; apiVersions: string[] };

/** As Helm merges its values files. A null stays, for Helm to remove the chart's default with. */
export function mergeValues(base: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isJsonObject(under) && isJsonObject(value) ? mergeValues(under, value) : value] as const;
  });
  return { ...base, ...Object.fromEntries(merged) };
}

function read(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw codeOf(error) === "ENOENT" ? new Error(`${file} does not exist`) : error;
  }
}

function readValues(file: string): JsonObject[] {
  const { documents, problems } = fileParser()(file, read(file));
  const others = documents.filter(({ value }) => !isJsonObject(value));
  throwIfAny([...problems, ...others.map(({ line }) => ({ file, line, message: "values must be a map" }))]);
  return documents.flatMap(({ value }) => (isJsonObject(value) ? [value] : []));
}

/** Undefined if the profile leaves the component out. `field` is the component's. */
export async function resolveSettings(
  platform: Platform,
  component: ComponentSpec,
  field: FieldPath,
  profile: string,
): Promise<Resolved | undefined> {
  const own = new Map(Object.entries(component.profiles ?? {})).get(profile) ?? {};
  if (!(own.enabled ?? component.enabled ?? true)) return undefined;
  const layers: [Settings, FieldPath][] = [
    [component, field],
    [own, [...field, "profiles", profile]],
  ];
  const values: JsonObject[] = [];
  const patches: LoadedPatch[] = [];
  for (const [settings, at] of layers) {
    for (const [index, path] of (settings.valuesFiles ?? []).entries())
      values.push(...(await atField(platform, [...at, "valuesFiles", index], () => readValues(platform.locate(path)))));
    values.push(settings.values ?? {});
    for (const [index, { path = "", ...patch }] of (settings.patches ?? []).entries()) {
      const patchField = [...at, "patches", index];
      const text = await atField(platform, patchField, () => patch.patch ?? decodeText(read(platform.locate(path))));
      patches.push({ ...patch, patch: text, field: patchField });
    }
  }
  const { spec } = platform;
  return {
    values: values.reduce(mergeValues),
    patches,
    kubeVersion: own.kubeVersion ?? component.kubeVersion ?? spec.kubeVersion ?? defaultKubeVersion,
    apiVersions: [...defaultApiVersions, ...[spec, component, own].flatMap(({ apiVersions }) => apiVersions ?? [])],
  };
}

/** A copy with `replace` applied to its JSON. */
export function replaceInValues(values: JsonObject, replace: (text: string) => string): JsonObject {
  const replaced = parseJson(replace(JSON.stringify(values)));
  return isJsonObject(replaced) ? replaced : values;
}
