// Puts references into the objects of the first render, and defines what they stand for.
import type { Definitions } from "../values/definitions.ts";
import type { Parameters } from "../values/parameters.ts";
import { referenceTo } from "../values/references.ts";
import { defineChecksum } from "./checksums.ts";
import type { Place } from "./differences.ts";
import { type Field, type Findings, reasons, type Refusal } from "./findings.ts";
import { nameValues, type Use } from "./generated-names.ts";
import { derive, setAt } from "./names.ts";
import { leavesOf, type Piece, splitIntoPieces } from "./pieces.ts";
import { classify, type RandomValue } from "./random.ts";
import type { Render } from "./renders.ts";

/** Equal keys and certificates are one value, so they are known by their text in the first render. */
type Value = RandomValue | string;

/** It changes the objects of the first render. */
export async function defineValues(
  { fields, checksums, randomValues }: Findings,
  renders: Render[],
  parameters: Parameters,
): Promise<{ definitions: Definitions; refusals: Refusal[] }> {
  const definitions: Definitions = {};
  const refusals: Refusal[] = [];
  const valuesIn = (piece: Piece): Value[] =>
    piece.kind === "random" ? (randomValues.get(piece) ?? []) : piece.kind === "pem" ? piece.texts.slice(0, 1) : [];
  const usesIn = ({ object, path, pieces }: Field): Use<Value>[] => {
    const leaves = leavesOf(pieces);
    return leaves.flatMap((piece) => {
      const values = valuesIn(piece);
      const [before, isWhole] = ["before" in piece ? piece.before : "", leaves.length === 1 && values.length === 1];
      return values.map((value) => ({ object, path, value, before, isWhole }));
    });
  };
  const named = nameValues(fields.flatMap(usesIn));

  function templateOf(piece: Piece): string {
    if (piece.kind === "text") return piece.text;
    if (piece.kind === "base64") return derive(definitions, "base64", piece.pieces.map(templateOf).join(""));
    if (piece.kind === "parameter")
      return piece.form === "plain"
        ? referenceTo(piece.name)
        : derive(definitions, piece.form, referenceTo(piece.name));
    const text = valuesIn(piece)
      .map((value) => referenceTo(named.get(value)?.name ?? ""))
      .join("");
    return piece.kind === "pem" && piece.isTrimmed ? derive(definitions, "trimmed", text) : text;
  }

  const pems = fields.flatMap(({ pieces }) => leavesOf(pieces).filter((piece) => piece.kind === "pem"));
  const pemValues: { name: string; place: Place; texts: string[] }[] = [];
  for (const [value, { name, place }] of named) {
    const definition = typeof value === "string" ? undefined : classify(value).definition;
    if (definition) definitions[name] = definition;
    else pemValues.push({ name, place, texts: pems.find(({ texts }) => texts[0] === value)?.texts ?? [] });
  }
  if (pemValues.length > 0) {
    // The library for X.509 is slow to load.
    const { defineCertificates } = await import("./certificates.ts");
    const toTemplate = (texts: string[]): string | undefined => {
      const pieces = splitIntoPieces(texts, renders);
      const isCopy = pieces && leavesOf(pieces).every(({ kind }) => kind === "text" || kind === "parameter");
      return isCopy ? pieces.map(templateOf).join("") : undefined;
    };
    const problems = defineCertificates(pemValues, toTemplate, definitions);
    for (const { name, place } of pemValues) {
      const reason = problems.get(name);
      if (reason) refusals.push({ ...place, reason });
    }
  }

  for (const { object, path, pieces, isString } of fields) {
    const text = pieces.map(templateOf).join("");
    const isTyped = Object.entries(parameters).some(
      ([name, { type }]) => type !== "string" && text === referenceTo(name),
    );
    setAt(object.body, path, isString && isTyped ? derive(definitions, "text", text) : text);
  }
  const sums = nameValues(checksums.map((value) => ({ ...value, value, before: "", isWhole: true })));
  for (const [value, { name }] of sums) {
    const definition = defineChecksum(value, renders, renders[0]?.objects ?? [], definitions);
    if (definition) definitions[name] = definition;
    else refusals.push({ ...value, reason: reasons.generated });
    setAt(value.object.body, value.path, referenceTo(name));
  }
  return { definitions, refusals };
}
