// Fills a cluster's values into a release's manifests.
import { createHmac } from "node:crypto";
import { canonicalJson, type Json } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { isKubeObject } from "../../api/object.ts";
import { annotationKeys } from "../../release/format/annotations.ts";
import { digestOfJson, toManifest } from "../../release/format/manifest.ts";
import { bodyOf, jsonOf, type Manifest } from "../../release/format/release.ts";
import { type Declarations, isSecretValue, sourcesOf } from "../../release/values/declarations.ts";
import { deriveText, isDerived } from "../../release/values/definitions.ts";
import type { ParameterValue } from "../../release/values/parameters.ts";
import {
  fill,
  fillText,
  mayHaveReferences,
  namesIn,
  referenceTo,
  templatesIn,
} from "../../release/values/references.ts";
import type { SelectedRelease } from "../selection.ts";

/** Everything that one release's references stand for in one cluster. */
export type ClusterValues = {
  /** Random, and as secret as the values. It keys the hashes of anything that holds a secret value. */
  salt: string;
  /** Checked, with defaults, and with the content of the Secrets that were referred to. */
  parameters: Record<string, ParameterValue>;
  /** For each definition that is not derived. */
  generated: Record<string, string>;
};

const ownValue = <T>(record: Record<string, T>, name: string): T | undefined =>
  Object.hasOwn(record, name) ? record[name] : undefined;

/** Gives the value that a reference has in `values` when it is asked. It throws for a name that has none. */
export function lookupIn({ definitions }: Declarations, values: Omit<ClusterValues, "salt">): (name: string) => Json {
  return function valueOf(name: string): Json {
    const definition = ownValue(definitions, name);
    if (definition && isDerived(definition)) return deriveText(definition, fillText(definition.of, valueOf));
    const value = ownValue(values.generated, name) ?? ownValue(values.parameters, name);
    if (value === undefined) throw new Error(`${name} has no value`);
    return value;
  };
}

function isGenerated({ definitions }: Declarations, name: string): boolean {
  return ["random", "key", "certificate"].includes(definitions[name]?.type ?? "");
}

/** The manifest as this cluster gets it. One with no reference is returned as it is. */
export function resolveManifest(manifest: Manifest, declarations: Declarations, values: ClusterValues): Manifest {
  const json = jsonOf(manifest);
  if (!mayHaveReferences(json)) return manifest;
  const [template, valueOf] = [bodyOf({ ...manifest, content: json }), lookupIn(declarations, values)];
  const body = fill(template, valueOf);
  if (!isKubeObject(body)) throw new Error(`${manifest.key} is not an object once its values are filled in`);
  // Pruning sees only the filled-in Secret, and must leave it: whatever uses the value may outlive the release.
  if (isKind(body, kinds.secret) && sourcesOf(declarations, json).some((name) => isGenerated(declarations, name)))
    body.metadata.annotations = { ...body.metadata.annotations, [annotationKeys.generated]: "true" };
  const isRenewed = sourcesOf(declarations, json).some(
    (name) => declarations.definitions[name]?.type === "certificate",
  );
  const { file, line, originalImages } = manifest;
  const filled = toManifest(file, { body, line });
  const resolved = { ...filled, template: json, isRenewed, ...(originalImages && { originalImages }) };
  const secretsIn = (text: string): string[] =>
    sourcesOf(declarations, text).filter((name) => isSecretValue(declarations, name));
  if (secretsIn(json).length === 0) return resolved;

  // Nothing shows the data of a Secret in any case. Elsewhere, a value may also appear encoded.
  const shown = isKind(manifest.ref, kinds.secret) ? JSON.stringify(template.metadata) : json;
  const holders = namesIn(shown).filter((name) => secretsIn(referenceTo(name)).length > 0);
  const texts = [...new Set([...holders, ...secretsIn(shown)].map((name) => fillText(referenceTo(name), valueOf)))];
  // The digest goes into the stamp and the status, where a plain hash would let anyone test a guess.
  const { salt } = values;
  // A secret parameter has no default but "", so any other value was given.
  const givenKeys = [...templatesIn(template)]
    .filter(({ text }) => secretsIn(text).some((name) => values.parameters[name]))
    .map(({ path }) => `data.${path[1]}`);
  const secretValues = secretsIn(json).map((name) => fillText(referenceTo(name), valueOf));
  const digest = saltedDigest(salt, jsonOf(resolved));
  return { ...resolved, digest, givenKeys, secret: { salt, texts }, secretValues };
}

const keyedHash = (salt: string, text: string): string => createHmac("sha256", salt).update(text).digest("hex");
const saltedDigest = (salt: string, json: string): string => keyedHash(salt, json).slice(0, 16);

/** The digest that the manifest would have with the original images in place of a site's copies. */
export function originalDigest(manifest: Manifest): string {
  const { originalImages = {}, secret } = manifest;
  let text = jsonOf(manifest);
  for (const [copy, original] of Object.entries(originalImages)) text = text.replaceAll(copy, original);
  return secret ? saltedDigest(secret.salt, text) : digestOfJson(text);
}

const idOf = ({ salt, parameters, generated }: ClusterValues): string =>
  keyedHash(salt, canonicalJson([parameters, generated]));

/** More than the revisions that a cluster keeps, with the candidates beside them. */
const maxCached = 32;

/** Keeps the results that were used last. */
function cached<Key extends object, T>(cache: WeakMap<Key, Map<string, T>>, key: Key, id: string, make: () => T): T {
  const results = cache.get(key) ?? new Map<string, T>();
  const result = results.get(id) ?? make();
  results.delete(id);
  cache.set(key, results.set(id, result));
  for (const old of [...results.keys()].slice(0, -maxCached)) results.delete(old);
  return result;
}

const resolvedManifests = new WeakMap<Manifest, Map<string, Manifest>>();
const resolvedSelections = new WeakMap<SelectedRelease, Map<string, SelectedRelease>>();

/** The same values give the same objects, so callers compare by identity. */
export function resolveManifests(
  manifests: readonly Manifest[],
  declarations: Declarations,
  values: ClusterValues,
): Manifest[] {
  const id = idOf(values);
  return manifests.map((one) => cached(resolvedManifests, one, id, () => resolveManifest(one, declarations, values)));
}

/** Only `manifests` change. So `versionHash` is the same in every cluster, and says nothing of any value. */
export function resolveSelected(selected: SelectedRelease, values: ClusterValues): SelectedRelease {
  const { declarations } = selected.release;
  if (!declarations) return selected;
  const valuesId = idOf(values);
  return cached(resolvedSelections, selected, valuesId, () => ({
    ...selected,
    manifests: resolveManifests(selected.manifests, declarations, values),
    valuesId,
  }));
}

export function secretTextsIn(manifests: readonly Manifest[]): string[] {
  return [...new Set(manifests.flatMap(({ secret }) => secret?.texts ?? []))];
}
