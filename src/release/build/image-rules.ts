// Decides from its form and its surroundings whether a word is an image.
// A sure image is rewritten and its registry is asked, so any doubt makes it only likely.
import { formatImageReference, namesRegistry, parseImageReference } from "../registry/reference.ts";
import type { ImageReference } from "../registry/reference.ts";

export type Verdict = "Sure" | "Likely" | "Untagged";

export type Candidate = {
  word: string;
  /** What the word is the whole value of: a field, a variable, a flag, or a setting in a file. Else empty. */
  name: string;
  /** The name of the field or variable that holds the text. */
  outerName: string;
  /** Whether it is in a container's command, arguments or variables. */
  isArgument: boolean;
};

/** What the release's containers run. Images are in their full form. */
export type KnownImages = { images: ReadonlySet<string>; registries: ReadonlySet<string> };

export function tryParseImage(text: string): ImageReference | undefined {
  try {
    return parseImageReference(text);
  } catch {
    return undefined;
  }
}

/** `nginx:1` is `docker.io/library/nginx:1`. */
export function fullForm(text: string): string {
  const image = tryParseImage(text);
  return image ? formatImageReference(image) : text;
}

/** `proxyImage`, `PROXY_IMAGE` and `--proxy-image` all become `proxy image`. */
const wordsOf = (name: string): string =>
  name
    .replaceAll(/([a-z\d])([A-Z])/g, "$1 $2")
    .replaceAll(/[^a-z\d]+/gi, " ")
    .toLowerCase();

export const mentionsImage = (name: string): boolean => /images?\b|\bimg\b/.test(wordsOf(name));
export const namesImage = (name: string): boolean => /image( ?(name|ref|reference|ur[il]))?$/.test(wordsOf(name));

/** Such a field holds text that images are compared with, and a pin would change what it matches. */
export const namesFilter = (name: string): boolean =>
  /\b((allow|deny|block|white|black)(ed| ?list)|allow|deny|denied|exempt|exclude[ds]?|ignored?|skip|match(es)?|patterns?|regexp?|selectors?|filters?|(pre)?conditions)\b/.test(
    wordsOf(name),
  );

const versionTag = /^(v?\d|(latest|stable|main|master|edge|nightly)$|[\da-f]{7,}$|[a-z]+[-.]v?\d)/i;
const port = /^(\d{3,5}|80|53)$/;
const fileName = /\.(png|jpe?g|gif|svg|ico|webp|iso|img|qcow2|raw|gz|json|ya?ml|go|py|sh)$/;
const constant = /^(true|false|yes|no|on|off|none|null|auto|default|[\d.]+)$/;

export function judgeWord({ word, name, outerName, isArgument }: Candidate, known: KnownImages): Verdict | undefined {
  const isNamed = namesImage(name);
  const hasPath = word.includes("/");
  const image = isNamed || /[:@]/.test(word) ? tryParseImage(word) : undefined;
  if (!image || fileName.test(image.repository) || /^sha\d+:/.test(word)) return undefined;
  const { tag = "", digest, registry } = image;
  const isMentioned = mentionsImage(name) || mentionsImage(outerName);
  // `host:port/path` has this form too.
  if (!tag && !digest) return (isNamed || isMentioned) && !constant.test(word) ? "Untagged" : undefined;

  const isVersion = Boolean(digest) || (versionTag.test(tag) && !port.test(tag));
  // `host:port` and `user:group` have this form too.
  if (!hasPath && !digest) {
    const mayBeHost = port.test(tag) || /^([^:]*\.|localhost:|\d+:)/.test(word);
    if (isNamed) return mayBeHost ? "Likely" : "Sure";
    return mentionsImage(name) && isVersion && !mayBeHost ? "Likely" : undefined;
  }
  if (isNamed || (isMentioned && isVersion)) return "Sure";
  if (name && known.images.has(formatImageReference(image))) return "Sure";
  // The build asks this registry anyway.
  if (name && isArgument && isVersion && namesRegistry(word) && known.registries.has(registry)) return "Sure";
  return isVersion || isMentioned ? "Likely" : undefined;
}
