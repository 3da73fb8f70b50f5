// Compares what Helm rendered with a release's manifests for the same objects. Pure.
import {
  isJsonObject,
  type Json,
  replaceInStrings,
  sameJson,
  stringAt,
  tryParseJson,
  valueAt,
} from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { KeptFields } from "../../api/release-state.ts";
import { podSpecDigest, podSpecOf } from "../../desired/kept-fields.ts";
import { encodeStringData } from "../../desired/object.ts";
import { annotationKeys } from "../../release/format/annotations.ts";
import { containersOf } from "../../release/format/containers.ts";
import { replaceWords } from "../../release/format/image-words.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import { digestOfImage } from "../../release/format/relocate.ts";
import type { Pair } from "./records.ts";

const versionLabels = ["helm.sh/chart", "chart", "app.kubernetes.io/version"];

/** Flux adds build metadata to a chart's version, which a label has after an underscore. */
const withoutBuild = (label: string | undefined): string | undefined => label?.replace(/_[\w.]+$/, "");

/** The text with each image that the build pinned in this object replaced by its pin. */
function withPins({ annotations }: Manifest, text: string): string {
  const pins = tryParseJson(annotations[annotationKeys.pinnedImages] ?? "");
  return pins ? replaceWords(text, (word) => stringAt(pins, word)) : text;
}

/** Whether the release has another version of the chart, or of a program. Not every chart labels its objects. */
export function isOtherVersion({ theirs, ours }: Pair): boolean {
  const body = bodyOf(ours);
  const labelsOf = ({ metadata }: KubeObject): unknown =>
    versionLabels.map((key) => withoutBuild(metadata.labels?.[key]));
  const imagesOf = (object: KubeObject): string[] =>
    containersOf(object)
      .map((container) => withPins(ours, stringAt(container, "image") ?? ""))
      // The release may name a site's copy, which is the same program.
      .map((image) => digestOfImage(image) ?? image);
  const isOtherImage = !isKind(body, kinds.job) && !sameJson(imagesOf(theirs).toSorted(), imagesOf(body).toSorted());
  return isOtherImage || !sameJson(labelsOf(theirs), labelsOf(body));
}

/** The fields that would restart pods only because the release was built, and not installed by Helm. */
export function keptFieldsOf(pairs: Pair[], revision: number): KeptFields[] {
  const configs = pairs.filter(({ ours }) => isKind(ours.ref, kinds.configMap, kinds.secret));
  const isSameConfig = configs.every(({ theirs, ours }) => sameJson(dataOf(theirs, ours), dataOf(bodyOf(ours), ours)));
  return pairs.flatMap(({ theirs, ours }) => {
    const body = bodyOf(ours);
    const copies = Object.keys(ours.originalImages ?? {});
    const isHarmless = ({ path, before, after }: Difference): boolean =>
      // Pods do restart to run a site's copy.
      (withPins(ours, before) === withPins(ours, after) && !copies.some((copy) => after.includes(copy))) ||
      (path[0] === "metadata" &&
        // A build renders the first revision. A checksum also covers the labels of what it sums.
        ((after === "1" && before === String(revision)) ||
          (versionLabels.includes(path.at(-1) ?? "") && withoutBuild(before) === after) ||
          (isSameConfig && /checksum|sha|hash/i.test(path.at(-1) ?? "") && /^[a-f\d]{7,128}$/.test(before))));
    const fields = [...differences(podSpecOf(theirs), podSpecOf(body))].filter(isHarmless);
    if (fields.length === 0) return [];
    return {
      object: ours.key,
      digest: podSpecDigest(body),
      fields: fields.map(({ path, before }) => ({ path, value: before })),
    };
  });
}

function dataOf(object: KubeObject, ours: Manifest): unknown {
  const copy = structuredClone(object);
  replaceInStrings(copy, (text) => withPins(ours, text));
  encodeStringData(copy);
  return [copy["data"], copy["binaryData"]];
}

type Difference = { path: string[]; before: string; after: string };

/** The strings that both have, with different values. */
function* differences(before: Json | undefined, after: Json | undefined, path: string[] = []): Generator<Difference> {
  if (typeof before === "string" && typeof after === "string" && before !== after) yield { path, before, after };
  if (Array.isArray(before) && Array.isArray(after))
    for (const [index, item] of after.entries()) yield* differences(before[index], item, [...path, String(index)]);
  if (isJsonObject(after))
    for (const [key, item] of Object.entries(after)) yield* differences(valueAt(before, key), item, [...path, key]);
}
