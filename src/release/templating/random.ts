// Tells the length and alphabet of random text from samples, and where a chart repeated it.
import type { Definition } from "../values/definitions.ts";
import type { RandomPiece } from "./pieces.ts";

/** With this many repeats, even a random digit is the same in all only once in a billion builds. */
export const repeatsForRandomText = 10;

const [digits, lower] = ["0123456789", "abcdefghijklmnopqrstuvwxyz"];
const upper = lower.toUpperCase();
const alphanumeric = digits + upper + lower;
const base64 = `${alphanumeric}+/`;
const hex = `${digits}abcdef`;

/**
 * What Helm's functions give, also after `upper` and `lower`, smallest first. After `draws` characters, text of a larger
 * alphabet has shown itself, except once in a billion builds. An encoding may hold a hash of another value.
 */
const alphabets = [
  { alphabet: digits, draws: 45 },
  { alphabet: hex, draws: 45, isEncoding: true },
  { alphabet: hex.toUpperCase(), draws: 45, isEncoding: true },
  { alphabet: lower, draws: 120 },
  { alphabet: upper, draws: 120 },
  { alphabet: `234567${upper}`, draws: 320, isEncoding: true },
  { alphabet: digits + lower, draws: 60 },
  { alphabet: digits + upper, draws: 60 },
  { alphabet: upper + lower, draws: 120 },
  { alphabet: alphanumeric, draws: 60 },
  { alphabet: Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at)).join(""), draws: 90 },
];
const drawsForBase64 = 660;

/** With this many, a place in random text has shown each kind of character that it can have. */
export const rendersForParts = 200;
const maxParts = 4;
const characterKinds = [/\d/, /[a-z]/, /[A-Z]/, /[^A-Za-z\d+/]/];

const kindsIn = (texts: string[], start: number, end?: number): string =>
  characterKinds.map((kind) => texts.some((text) => kind.test(text.slice(start, end)))).join();
const offsetsIn = ([text = ""]: string[]): number[] => Array.from({ length: text.length }, (_, at) => at);

/**
 * Whether an end of the text, or four characters in a row, lack a kind of character that the rest has, as with
 * `randAlpha 1` before `randAlphaNum 15`. To ask this of every character would take twice the renders for any password.
 */
export function mayHaveParts({ texts, shape }: RandomPiece): boolean {
  const [all, offsets] = [kindsIn(texts, 0), offsetsIn(texts)];
  const samples = [kindsIn(texts, 0, 1), kindsIn(texts, -1), ...offsets.map((at) => kindsIn(texts, at, at + 4))];
  return !shape && samples.some((kinds) => kinds !== all);
}

/** The offsets at which the alphabet changes. */
function partsOf(piece: RandomPiece): number[] {
  const { texts } = piece;
  if (texts.length < rendersForParts || !mayHaveParts(piece)) return [];
  const changes = offsetsIn(texts).filter((at) => at > 0 && kindsIn(texts, at, at + 1) !== kindsIn(texts, at - 1, at));
  // Many changes come from an encoding, not from joined texts.
  return changes.length < maxParts ? changes : [];
}

/** One value that a cluster generates. `piece` is the first that holds it. */
export type RandomValue = { texts: string[]; piece: RandomPiece };
export type RandomKind = {
  /** Undefined if the text is not just random. */
  definition: Definition | undefined;
  isEncoding: boolean;
  /** The answer is certain only with this many renders. */
  renders: number;
};

export function classify({ texts, piece }: RandomValue): RandomKind {
  const { shape, before, after } = piece;
  const length = texts[0]?.length ?? 0;
  const padding = shape && /=*$/.exec(texts[0] ?? "")?.[0].length;
  const answer = (alphabet: string | undefined, draws: number, form = shape, isEncoding = false): RandomKind => ({
    definition:
      alphabet === undefined
        ? undefined
        : { type: "random", length, alphabet, ...(form && { shape: form }), ...(padding ? { padding } : {}) },
    isEncoding,
    renders: Math.ceil(draws / length),
  });
  // What htpasswd and bcrypt give.
  if (/(\$2[abxy]?\$\d\d\$|\{SHA\})$/.test(before)) return answer(undefined, 0);
  if (shape) return answer(shape === "uuid" ? `${hex}-` : base64, 0);
  const seen = new Set(texts.join(""));
  const fits = (alphabet: string): boolean => [...seen].every((sign) => alphabet.includes(sign));
  // Short base64 would take too many renders to tell from letters and digits, which are valid base64 too.
  const mayBeBytes = length % 4 === 0 && length >= 24;
  if (fits(base64) && !fits(alphanumeric)) {
    if (/[A-Za-z\d]$/.test(before) || /[A-Za-z\d]/.test(after)) return answer(undefined, 0);
    return mayBeBytes ? answer(base64, 0, "base64-bytes") : answer(alphanumeric, 0);
  }
  const known = alphabets.find(({ alphabet }) => fits(alphabet));
  if (!known) return answer(undefined, 0);
  const { alphabet, draws, isEncoding } = known;
  // These are the last digits of a time, or a random number with a range.
  if (alphabet === digits && ((piece.texts[0]?.length ?? 0) < 4 || /\d$/.test(before) || /\d/.test(after)))
    return answer(undefined, draws);
  const signs = [...seen].filter((sign) => !base64.includes(sign)).length;
  const usesAlphabet = seen.size >= alphabet.length / 3 && (signs === 0 || signs > 5);
  const needed = alphabet === alphanumeric && mayBeBytes ? drawsForBase64 : draws;
  return answer(usesAlphabet ? alphabet : undefined, needed, shape, isEncoding);
}

/**
 * The values that each piece is made of. A piece is left out if it has another value's characters in a changed form.
 * A character is known wherever it appears by what it was in each render.
 */
export function findRandomValues(pieces: RandomPiece[]): Map<RandomPiece, RandomValue[]> {
  const owners = new Map<string, RandomValue>();
  const shaped = new Map<string, RandomValue>();
  const lengthOf = ({ texts }: { texts: string[] }): number => texts[0]?.length ?? 0;

  function split(piece: RandomPiece): RandomValue[] | undefined {
    const { texts } = piece;
    if (piece.shape) {
      const value = shaped.get(texts.join()) ?? { texts, piece };
      shaped.set(texts.join(), value);
      return [value];
    }
    const values: RandomValue[] = [];
    const changes = partsOf(piece);
    let open: RandomValue | undefined;
    for (let at = 0; at < lengthOf(piece);) {
      const column = texts.map((text) => text.charAt(at));
      const id = column.join("").toLowerCase();
      const owner = owners.get(id);
      if (owner) {
        if (!texts.every((text, index) => text.startsWith(owner.texts[index] ?? "", at))) return undefined;
        values.push(owner);
        open = undefined;
        at += lengthOf(owner);
        continue;
      }
      if (!open || changes.includes(at)) values.push((open = { texts: texts.map(() => ""), piece }));
      open.texts = open.texts.map((text, index) => text + (column[index] ?? ""));
      owners.set(id, open);
      at++;
    }
    // A clock or a choice among a few values repeats itself.
    return values.every((value) => new Set(value.texts).size > 2) ? values : undefined;
  }

  const found = new Map<RandomPiece, RandomValue[]>();
  for (const piece of pieces.toSorted((a, b) => lengthOf(a) - lengthOf(b))) {
    const values = split(piece);
    if (values) found.set(piece, values);
  }
  const all = [...new Set([...found.values()].flat())];
  const isPartOf = (part: RandomValue, whole: RandomValue): boolean =>
    part !== whole &&
    whole.texts.every((text, at) => `${text} ${Buffer.from(text).toString("base64")}`.includes(part.texts[at] ?? ""));
  for (const [piece, values] of found)
    if (values.some((value) => all.some((other) => isPartOf(value, other)))) found.delete(piece);
  return found;
}
