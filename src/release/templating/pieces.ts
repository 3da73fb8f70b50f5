// Splits a field into plain text, parameters and generated values, so that it gives the field's text in every render.
import { isUtf8 } from "node:buffer";
import type { ParameterValue } from "../values/parameters.ts";
import type { Render } from "./renders.ts";
import { backslashes } from "./stand-ins.ts";

/** `texts` has one item for each render, and `before` is the plain text that leads up to it. */
type Generated = { texts: string[]; before: string };
export type RandomPiece = Generated & { kind: "random"; shape?: "uuid" | "base64-bytes"; after: string };
export type PemPiece = Generated & { kind: "pem"; isTrimmed: boolean };
export type Piece =
  | { kind: "text"; text: string }
  | { kind: "parameter"; name: string; form: Form }
  | { kind: "base64"; pieces: Piece[] }
  | RandomPiece
  | PemPiece;

type Sample = Pick<Render, "standIns" | "changed">;
/** A piece that starts at the same offset in each text, and its length in each. */
type Match = { start: number; piece: Piece; lengths: number[] };

export const allSame = (items: readonly unknown[]): boolean => items.every((item) => item === items[0]);
export const inRepeats = <T>(items: T[], samples: Sample[]): T[] =>
  items.filter((_, at) => samples[at]?.changed.length === 0);

export function leavesOf(pieces: Piece[]): Piece[] {
  return pieces.flatMap((piece) => (piece.kind === "base64" ? leavesOf(piece.pieces) : piece));
}

const forms = ["plain", "escaped", "yaml"] as const;
type Form = (typeof forms)[number];

/** The ways in which a chart that only copies a value may print it. */
function spellings(value: ParameterValue, form: Form): string[] {
  const text = String(value);
  // Helm reads numbers as floats, and Go prints the large ones with an exponent.
  if (typeof value === "number") return [text, value.toExponential().replace(/(?<=e[+-])(?=\d$)/, "0")];
  const quoted = JSON.stringify(text);
  if (form === "yaml") return [quoted, `'${text.replaceAll("'", "''")}'`, text];
  if (form === "plain") return [text, text.replaceAll(backslashes, "\\")];
  const forHtml = quoted.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  return [quoted.slice(1, -1), forHtml.slice(1, -1)];
}

function matchParameter(texts: string[], at: number, samples: Sample[]): Match | undefined {
  for (const [name, first] of Object.entries(samples[0]?.standIns ?? {})) {
    const values = samples.map(({ standIns }) => standIns[name] ?? "");
    if (allSame(values)) continue;
    for (const form of forms) {
      const ways = values.map((value) => spellings(value, form));
      for (let start = Math.max(0, at - String(first).length - 1); start <= at; start++) {
        const lengths = texts.map(
          (text, index) => ways[index]?.find((way) => text.startsWith(way, start))?.length ?? -1,
        );
        const found = texts.map((text, index) => text.slice(start, start + (lengths[index] ?? 0)));
        // The empty value matches anywhere, so the difference must also be gone afterwards.
        const next = texts.map((text, index) => text.charAt(start + (lengths[index] ?? 0)));
        const isExplained = !values.includes("") || form === "yaml" || !next.includes('"') || allSame(next);
        if (!lengths.includes(-1) && !allSame(found) && isExplained)
          return { start, lengths, piece: { kind: "parameter", name, form } };
      }
    }
  }
  return undefined;
}

/** What the pattern matches at `start`, if it matches in every text. */
function tokens(texts: string[], start: number, pattern: RegExp): string[] | undefined {
  const found = texts.flatMap((text) => pattern.exec(text.slice(start))?.[0] ?? []);
  return found.length === texts.length ? found : undefined;
}

const lengthsOf = (texts: string[]): number[] => texts.map(({ length }) => length);
const isBase64 = (text: string): boolean => Buffer.from(text, "base64").toString("base64") === text;

function matchPem(texts: string[], start: number, before: string): Match | undefined {
  const blocks = tokens(texts, start, /^-----BEGIN ([A-Z ]+)-----\n[A-Za-z\d+/=\n]+-----END \1-----\n?/);
  if (!blocks) return undefined;
  const isTrimmed = !blocks[0]?.endsWith("\n");
  const piece: Piece = { kind: "pem", texts: blocks.map((block) => `${block.trimEnd()}\n`), isTrimmed, before };
  return { start, lengths: lengthsOf(blocks), piece };
}

/** The texts that are encoded around `at`. Random bytes are no text, in so many renders. */
function encodedText(texts: string[], at: number): { start: number; runs: string[]; decoded: string[] } | undefined {
  let start = at;
  while (/[A-Za-z\d+/]/.test(texts[0]?.charAt(start - 1) ?? "")) start--;
  // Letters may also come just before the encoded text.
  for (const last = Math.min(at, start + 64); start <= last; start++) {
    const runs = tokens(texts, start, /^[A-Za-z\d+/]*={0,2}/) ?? [];
    const bytes = runs.map((run) => Buffer.from(run, "base64"));
    if (allSame(runs) || !runs.every(isBase64) || !bytes.every((one) => isUtf8(one))) continue;
    const decoded = bytes.map(String);
    if (!decoded.some((text) => /[^\P{Cc}\t\n\r]/u.test(text))) return { start, runs, decoded };
  }
  return undefined;
}

function matchRandom(texts: string[], start: number, samples: Sample[]): Match | undefined {
  const repeats = inRepeats(texts, samples);
  const varies = (at: number): boolean => !allSame(repeats.map((text) => text.charAt(at)));
  if (!varies(start)) return undefined;
  const [uuids, padded] = [
    tokens(texts, start, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}/),
    tokens(texts, start, /^[A-Za-z\d+/]+={1,2}/),
  ];
  const bytes = padded?.every(isBase64) && allSame(lengthsOf(padded)) ? padded[0] : undefined;
  let end = start + ((uuids?.[0] ?? bytes)?.length ?? 0);
  if (end === start) while (varies(end)) end++;
  if (texts.some(({ length }) => length < end)) return undefined;
  const runs = texts.map((text) => text.slice(start, end));
  const [before, after] = [texts[0]?.slice(0, start) ?? "", texts[0]?.charAt(end) ?? ""];
  const shape = uuids ? "uuid" : bytes ? "base64-bytes" : undefined;
  return { start, lengths: lengthsOf(runs), piece: { kind: "random", texts: runs, before, after, shape } };
}

/** The piece that explains why the texts differ at `at`. */
function matchPiece(texts: string[], at: number, samples: Sample[]): Match | undefined {
  const parameter = matchParameter(texts, at, samples);
  if (parameter) return parameter;
  const common = texts[0]?.slice(0, at) ?? "";
  const begin = common.lastIndexOf("-----BEGIN ");
  if (begin > common.lastIndexOf("-----END ")) return matchPem(texts, begin, common.slice(0, begin));
  const encoded = encodedText(texts, at);
  if (!encoded) return matchRandom(texts, at, samples);
  const pieces = splitIntoPieces(encoded.decoded, samples);
  return pieces && { start: encoded.start, lengths: lengthsOf(encoded.runs), piece: { kind: "base64", pieces } };
}

function commonLength([first = "", ...others]: string[]): number {
  let length = first.length;
  for (const other of others) {
    let at = 0;
    while (at < length && first.charCodeAt(at) === other.charCodeAt(at)) at++;
    length = at;
  }
  return length;
}

/** `texts` has the field's text in each of `samples`. Undefined if no pieces give them all. */
export function splitIntoPieces(texts: string[], samples: Sample[]): Piece[] | undefined {
  const pieces: Piece[] = [];
  let rest = texts;
  while (!allSame(rest)) {
    const match = matchPiece(rest, commonLength(rest), samples);
    if (!match) return undefined;
    pieces.push({ kind: "text", text: rest[0]?.slice(0, match.start) ?? "" }, match.piece);
    rest = rest.map((text, at) => text.slice(match.start + (match.lengths[at] ?? 0)));
  }
  pieces.push({ kind: "text", text: rest[0] ?? "" });
  return pieces.filter((piece) => piece.kind !== "text" || piece.text !== "");
}
