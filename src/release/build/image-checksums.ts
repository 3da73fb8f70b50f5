// Helm and kustomize hash a ConfigMap before its images are pinned, so a new digest there would restart nothing.
import { shortHash } from "../../api/hash.ts";
import { isJsonObject, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { namesChecksum, namesUsed } from "../templating/checksums.ts";
import { hasHashSuffix, mapAt } from "../templating/generators.ts";
import { mayHaveReferences } from "../values/references.ts";

/** `images` are those that the build wrote into the object, outside its containers' own. */
type Pinned = { body: KubeObject; images: string[] };

const checksumKey = "keelson.dev/images-checksum";

/** A workload that restarts for a change of its ConfigMaps and Secrets then restarts for their images too. */
export function extendChecksums(objects: Pinned[]): void {
  const configs = objects.filter(
    ({ body, images }) => images.length > 0 && isKind(body, kinds.configMap, kinds.secret),
  );
  for (const { body } of objects) {
    const template = valueAt(body, "spec", "template");
    if (!isKind(body, kinds.deployment, kinds.statefulSet, kinds.daemonSet) || !isJsonObject(template)) continue;
    const names = new Set(namesUsed(template));
    const own = configs.filter(({ body: { metadata } }) => metadata.namespace === body.metadata.namespace);
    const used = own.filter((config) => names.has(config.body.metadata.name));
    const found = valueAt(template, "metadata", "annotations");
    // The chart's own annotation is changed, since a new one would restart the pods that Helm started.
    const [key, sum] =
      Object.entries(isJsonObject(found) ? found : {}).find(
        ([name, text]) =>
          namesChecksum(name) && typeof text === "string" && (/^[\da-f]{7,128}$/.test(text) || mayHaveReferences(text)),
      ) ?? [];
    const summed = key ? used : used.filter((config) => hasHashSuffix(config.body));
    if (summed.length === 0) continue;
    const hash = shortHash([...new Set(summed.flatMap(({ images }) => images))].toSorted().join());
    mapAt(mapAt(template, "metadata"), "annotations")[key ?? checksumKey] =
      typeof sum === "string" ? `${sum}-${hash}` : hash;
  }
}
