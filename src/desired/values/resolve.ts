// Fills a cluster's values into a release's manifests.
import { createHmac } from "node:crypto";
import type { Json } from "../../api/json.ts";
import { isKubeObject } from "../../api/object.ts";
import { toManifest } from "../../release/format/manifest.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import { type Declarations, isSecretValue, sourcesOf } from "../../release/values/declarations.ts";
import { deriveText, isDerived } from "../../release/values/definitions.ts";
import type { ParameterValue } from "../../release/values/parameters.ts";
import { fill, fillText, mayHaveReferences } from "../../release/values/references.ts";

/** Everything that one release's references stand for in one cluster. */
export type ClusterValues = {
  /** Random, and as secret as the values. It keys the hashes of anything that holds a secret value. */
  salt: string;
  /** Checked, with defaults, and with the content of the Secrets that were referred to. */
  parameters: Record<string, ParameterValue>;
  /** For each definition that is not derived. */
  generated: Record<string, string>;
};

/** Gives the value of a reference. It throws for a name that has none. */
export function lookupIn({ definitions }: Declarations, values: Omit<ClusterValues, "salt">): (name: string) => Json {
  const known = new Map<string, Json>([...Object.entries(values.parameters), ...Object.entries(values.generated)]);
  return function valueOf(name: string): Json {
    const definition = Object.hasOwn(definitions, name) ? definitions[name] : undefined;
    if (definition && isDerived(definition)) return deriveText(definition, fillText(definition.of, valueOf));
    const value = known.get(name);
    if (value === undefined) throw new Error(`${name} has no value`);
    return value;
  };
}

/** The manifest as this cluster gets it. One with no reference is returned as it is. */
export function resolveManifest(manifest: Manifest, declarations: Declarations, values: ClusterValues): Manifest {
  if (!mayHaveReferences(manifest.json)) return manifest;
  const body = fill(bodyOf(manifest), lookupIn(declarations, values));
  if (!isKubeObject(body)) throw new Error(`${manifest.key} is not an object once its values are filled in`);
  const resolved = toManifest(manifest.file, { body, line: manifest.line });
  if (!sourcesOf(declarations, manifest.json).some((name) => isSecretValue(declarations, name))) return resolved;
  // The digest goes into the stamp and the status, where a plain hash would let anyone test a guess.
  return { ...resolved, digest: createHmac("sha256", values.salt).update(resolved.json).digest("hex").slice(0, 16) };
}
