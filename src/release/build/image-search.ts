// Searches the strings of one object for images.
import { isJsonObject, stringAt, type Json, type JsonObject } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KubeObject } from "../../api/object.ts";
import { containersOf } from "../format/containers.ts";
import { schemeAtEnd, wordPattern } from "../format/image-words.ts";
import { scopeCheck } from "../format/scopes.ts";
import { digestPattern, namesRegistry } from "../registry/reference.ts";
import { mayHaveReferences } from "../values/references.ts";
import { fullForm, judgeWord, mentionsImage, namesFilter, namesImage, tryParseImage } from "./image-rules.ts";
import type { KnownImages, Verdict } from "./image-rules.ts";

/** A string of an object. `name` is its key, or the variable or flag that it is the value of. */
export type Field = { holder: JsonObject | Json[]; key: string; path: string[]; name: string; text: string };

/** `image` is at `index` in the field's text, if the verdict is `Sure`. */
export type Find = {
  field: Field;
  index: number;
  image: string;
  /** Whether it follows `docker://` or `oci://`. */
  hasScheme?: boolean;
  verdict: Verdict | "Split" | "Parameter" | "Secret" | "Base64";
};

/** `included` are the full forms of the images that the user has named. */
export type SearchContext = KnownImages & { included: ReadonlySet<string> };

const builtInScope = scopeCheck([]);

function nameIn(holder: Field["holder"], path: string[]): string {
  const [parent = "", key = ""] = path.slice(-2);
  if (Array.isArray(holder)) {
    const before = holder[Number(key) - 1];
    return typeof before === "string" && /^--?[\w.-]+$/.test(before) ? before : parent;
  }
  if (key === "value") return stringAt(holder, "name") ?? parent;
  return /^(name|ref|reference|repository|default)$/.test(key) || parent === "images" ? `${parent} ${key}` : key;
}

function* fieldsOf(holder: Field["holder"], parents: string[] = []): Generator<Field> {
  for (const [key, value] of Object.entries(holder)) {
    const path = [...parents, key];
    if (typeof value === "string") yield { holder, key, path, name: nameIn(holder, path), text: value };
    else if (typeof value === "object" && value) yield* fieldsOf(value, path);
  }
}

/** A container's `image`, and by the convention of operators its `RELATED_IMAGE_*`. These must be images. */
export function isContainerImage({ path, name, text }: Field, body: KubeObject): boolean {
  const place = /(?:^|\/)(?:initC|c)ontainers\/\d+\/(image|env\/\d+\/value)$/.exec(path.slice(-5).join("/"))?.[1];
  if (!text || !place || (place !== "image" && !name.startsWith("RELATED_IMAGE_"))) return false;
  // A policy describes the containers that it matches with patterns and templates.
  return builtInScope(body) !== undefined || !/[*?|!]|\{\{/.test(text);
}

export const containerImagesOf = (body: KubeObject): Field[] =>
  isKind(body, kinds.crd) ? [] : [...fieldsOf(body)].filter((field) => isContainerImage(field, body));

/** The image that the field makes with its neighbours, as in `repository` and `tag`. */
function splitImage({ holder, key, name, text }: Field): string | undefined {
  if (!isJsonObject(holder) || !(key === "repository" || namesImage(name)) || key === "value") return undefined;
  const [image, part] = [tryParseImage(text), (...keys: string[]) => keys.map((one) => holder[one]).find(Boolean)];
  const tag = part("tag", "imageTag", `${key}Tag`, `${key}Version`, ...(mentionsImage(name) ? ["version"] : []));
  const prefix = part("registry", "imageRegistry", "hub", ...(key === "repository" ? [] : ["repository"]));
  const start = typeof prefix === "string" && tryParseImage(`${prefix}/a`) && !namesRegistry(text) ? `${prefix}/` : "";
  const end = !image?.tag && !image?.digest && (typeof tag === "string" || typeof tag === "number") ? `:${tag}` : "";
  const isPrefix = key === "repository" && part("image", "name");
  return image && !isPrefix && (start || end || name === "image repository") ? start + text + end : undefined;
}

/** Also for a flag with a table, as in `--images=a=IMAGE,b=IMAGE`. */
const flagBefore = /(?:^|[\s"'])--?([\w.-]+)(?:=| +)["']?(?:(?:\S*,)?[\w.-]+=)?$/;
const settingBefore = /(?:^|[\n{,])[ \t]*(?:- +|export +)?\\?["']?([\w./-]+)\\?["']? *[:=] *\\?["']?$/;
/** A comment, a label matcher of PromQL, or the first part of a path, pattern or template. */
const otherBefore = /(?:^|\n)[ \t]*(?:#|\/\/).*$|[{,]\s*\w+(?:=~?|![=~])\\*"$|[^\s"'=,([]$/;
const valueEnd = /^(?:$|[\s"',;)\]}\\])/;

function* findsInText(field: Field, text: string, context: SearchContext): Generator<Find> {
  const isArgument = /ontainers\/\d+\/(args|command|env)\//.test(field.path.join("/"));
  const isProse = /^(description|summary|message|expr|query)$/.test(field.key);
  for (const { 0: word, index } of text.matchAll(wordPattern)) {
    const scheme = schemeAtEnd(text.slice(Math.max(0, index - 10), index));
    const before = text.slice(Math.max(0, index - 200), index - scheme.length);
    const isWhole = scheme.length + word.length === text.trim().length;
    if (!isWhole && !/[:@]/.test(word) && !/image.{0,16}$/i.test(before.slice(-24))) continue;
    if (!valueEnd.test(text.charAt(index + word.length)) || otherBefore.test(before)) continue;
    const name = isWhole ? field.name : ((flagBefore.exec(before) ?? settingBefore.exec(before))?.[1] ?? "");
    const candidate = { word, name: scheme && /[:@]/.test(word) ? "image" : name, outerName: field.name, isArgument };
    const judged = isProse ? undefined : judgeWord(candidate, context);
    const isIncluded = context.included.size > 0 && context.included.has(fullForm(word));
    // After a scheme, it may as well be where a script pushes to.
    const isDoubtful = judged === "Sure" && (namesFilter(name) || scheme);
    const verdict = isDoubtful ? "Likely" : (judged ?? (isIncluded && "Likely"));
    if (verdict) yield { field, index, image: word, hasScheme: scheme !== "", verdict };
  }
}

/** Whether a pin is safe in this kind of object: it is no policy, and an update can change it in place. */
function takesPins(body: KubeObject): boolean {
  if (!builtInScope(body)) return !/polic(y|ies)|constraint/i.test(groupKind(body));
  if (isKind(body, kinds.configMap)) return body["immutable"] !== true;
  return !isKind(body, kinds.pod) && containersOf(body).length > 0;
}

/** Everything but the fields of {@link containerImagesOf}, in the order of the text. */
export function searchObject(body: KubeObject, context: SearchContext): Find[] {
  const [isCrd, isSecret, mayPin] = [isKind(body, kinds.crd), isKind(body, kinds.secret), takesPins(body)];
  const isIncluded = ({ image }: Find): boolean => context.included.has(fullForm(image));
  // Some operators read their images from a ConfigMap whose keys are only the images' roles.
  const listsImages =
    isKind(body, kinds.configMap) && mentionsImage(body.metadata.name) && !namesFilter(body.metadata.name);
  return [...fieldsOf(body)].flatMap((field): Find[] => {
    const { path, key, name, text } = field;
    if (isCrd ? key !== "default" : isContainerImage(field, body) || path[0] === "binaryData") return [];
    if (isSecret) {
      // To pin a Secret's text unasked would publish it, and send it to a registry.
      const isEncoded = path[0] === "data";
      const finds = [...findsInText(field, isEncoded ? Buffer.from(text, "base64").toString() : text, context)];
      return finds
        .filter(({ verdict }) => verdict !== "Untagged")
        .map((find) => ({ ...find, verdict: isEncoded ? "Base64" : isIncluded(find) ? "Sure" : "Secret" }));
    }
    const whole = { field, index: 0, image: text };
    if (mayHaveReferences(text) && !/\s/.test(text) && namesImage(/^--?([\w.-]+)=/.exec(text)?.[1] ?? name))
      return digestPattern.test(text.replace(/.*@/, "")) ? [] : [{ ...whole, verdict: "Parameter" }];
    const split = path[0] === "data" ? undefined : splitImage(field);
    if (split) return [{ ...whole, image: split, verdict: "Split" }];
    const isListed = listsImages && namesRegistry(text) && !/\s/.test(text.trim());
    return [...findsInText(isListed ? { ...field, name: `images ${name}` } : field, text, context)].map((find) => {
      if (isIncluded(find)) return { ...find, verdict: "Sure" };
      const isSafe = mayPin && !path.includes("metadata") && !path.some(namesFilter) && !namesFilter(name);
      return find.verdict === "Sure" && !isSafe ? { ...find, verdict: "Likely" } : find;
    });
  });
}
