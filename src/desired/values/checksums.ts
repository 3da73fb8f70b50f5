// A checksum annotation restarts a workload when what it sums has changed.
import { isKind, kinds } from "../../api/kinds.ts";
import { isKubeObject } from "../../api/object.ts";
import type { Json } from "../../api/json.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import type { Definition } from "../../release/values/definitions.ts";
import { fill } from "../../release/values/references.ts";
import { encodeStringData } from "../object.ts";
import { hasFields, type LiveValues } from "./live-values.ts";

export type ChecksumDefinition = Extract<Definition, { type: "checksum" }>;

/** Where the build could not tell, these are the ConfigMaps and Secrets that hold the same values. */
export function summedManifests({ objects, of }: ChecksumDefinition, live: LiveValues): Manifest[] {
  if (objects.length > 0) return objects.flatMap((key) => live.manifestsOf(key));
  const holders = of.flatMap((name) => live.placesOf(name).map(({ manifest }) => manifest));
  return [...new Set(holders)].filter(({ ref }) => isKind(ref, kinds.configMap, kinds.secret));
}

/** Whether applying the manifest would leave the object's content as it is. Pods do not see its labels and annotations. */
export async function isUnchanged(
  manifest: Manifest,
  live: LiveValues,
  valueOf: (name: string) => Json,
): Promise<boolean> {
  const [object, wanted] = [await live.objectOf(manifest), fill(bodyOf(manifest), valueOf)];
  if (!object || !isKubeObject(wanted)) return false;
  encodeStringData(wanted);
  const { apiVersion: _apiVersion, metadata: _metadata, status: _status, ...content } = wanted;
  return hasFields(object, content);
}
