// Annotations that hold a hash of something else, so that pods restart when it changes.
import { canonicalJson, type Json } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey, refOf } from "../../api/object.ts";
import { sourcesOf } from "../values/declarations.ts";
import type { Definition, Definitions } from "../values/definitions.ts";
import type { ChangedValue } from "./differences.ts";
import { sha256 } from "./names.ts";
import type { RenderedObject } from "./output.ts";
import { allSame, inRepeats } from "./pieces.ts";
import type { Render } from "./renders.ts";

export const namesChecksum = (key: string): boolean => /checksum|hash|sha\d*(sum)?\b/i.test(key);

export function isChecksum({ path, texts }: ChangedValue): boolean {
  if (!/annotations$/i.test(String(path.at(-2)))) return false;
  const isNamedSo = namesChecksum(String(path.at(-1)));
  // An object's own annotation restarts nothing, so something may depend on its exact value.
  return texts.every((text) =>
    isNamedSo ? /^[\da-f]{7,128}$/.test(text) : path.length > 3 && /^[\da-f]{64}$/.test(text),
  );
}

export const contentOf = ({ body }: Pick<RenderedObject, "body">): string =>
  canonicalJson([body["data"], body["stringData"], body["binaryData"]]);

/** The strings under keys such as `secretName` and `configMapRef`. */
export function* namesUsed(value: Json | undefined, isReference = false): Generator<string> {
  if (typeof value === "string" && isReference) yield value;
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value)) yield* namesUsed(item, isReference || /secret|configmap/i.test(key));
}

const narrowed = <T>(items: T[], keep: (item: T) => boolean): T[] => (items.some(keep) ? items.filter(keep) : items);

/**
 * `objects` already hold references. Undefined if the sum covers something random that is in no object.
 *
 * A sum of parameters alone is the same in each build, and shows exactly what it depends on. A sum of something generated
 * shows nothing, as the chart usually generates it again for the sum. It is taken to cover the Secrets and ConfigMaps
 * that its workload uses, as far as the annotation's name allows.
 */
export function defineChecksum(
  { object, path, texts }: ChangedValue,
  renders: Render[],
  objects: RenderedObject[],
  definitions: Definitions,
): Definition | undefined {
  const sourcesIn = (text: string): string[] => sourcesOf({ parameters: {}, definitions }, text);
  const generatedIn = (text: string): string[] =>
    sourcesIn(text).filter((name) => Object.hasOwn(definitions, name) && definitions[name]?.type !== "checksum");
  const used = new Set(namesUsed(object.body["spec"]));
  const isUsed = ({ body }: RenderedObject): boolean => used.has(body.metadata.name);
  const holders = objects.filter(({ body }) => isKind(body, kinds.secret, kinds.configMap));
  const checksum = (base: string, of: string[], summed: RenderedObject[]): Definition => ({
    type: "checksum",
    base,
    of: [...new Set(of)].toSorted(),
    objects: summed.map(({ body }) => objectKey(refOf(body))).toSorted(),
  });

  if (allSame(inRepeats(texts, renders))) {
    const changes = renders.filter((_, at) => texts[at] !== texts[0]).map(({ changed }) => changed);
    const alone = changes.filter(({ length }) => length === 1).flat();
    const of = [...alone, ...changes.filter((names) => !names.some((name) => alone.includes(name))).flat()];
    const holding = holders.filter((one) => sourcesIn(contentOf(one)).some((name) => of.includes(name)));
    return checksum(texts[0] ?? "", of, narrowed(holding, isUsed));
  }

  const annotation = String(path.at(-1)).toLowerCase();
  const generating = holders.filter((one) => generatedIn(contentOf(one)).length > 0);
  if (generating.length === 0) {
    const of = generatedIn(JSON.stringify(object.body));
    return of.length > 0 ? checksum("", of, []) : undefined;
  }
  let covered = narrowed(generating, isUsed);
  for (const word of annotation.split(/[^a-z\d]+/).filter((one) => !/^(checksum|hash|secrets?|)$/.test(one)))
    covered = narrowed(covered, ({ body, source }) => `${body.metadata.name} ${source}`.includes(word));
  // A needless restart is better than a pod that keeps an old configuration.
  const mayCoverMore = !/secret|password|credential|token|cert|tls|key/.test(annotation);
  const summed = holders.filter(
    (one) =>
      covered.some((other) => other === one || (other.source !== undefined && other.source === one.source)) ||
      (mayCoverMore && isUsed(one)),
  );
  const contents = summed.map(contentOf).toSorted();
  return checksum(sha256(contents.join()), contents.flatMap(sourcesIn), summed);
}
