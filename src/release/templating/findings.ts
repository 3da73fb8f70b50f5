// Explains each difference between renders, or says why it cannot go into a release.
import type { Parameters } from "../values/parameters.ts";
import { isChecksum } from "./checksums.ts";
import { type ChangedValue, findDifferences, type Place } from "./differences.ts";
import { allSame, inRepeats, leavesOf, type Piece, type RandomPiece, splitIntoPieces } from "./pieces.ts";
import {
  mayHaveParts,
  classify,
  findRandomValues,
  type RandomValue,
  rendersForParts,
  repeatsForRandomText,
} from "./random.ts";
import type { Render } from "./renders.ts";

export type Field = ChangedValue & { pieces: Piece[] };
export type Refusal = Place & { reason: string };
export type Findings = {
  fields: Field[];
  checksums: ChangedValue[];
  randomValues: Map<RandomPiece, RandomValue[]>;
  refusals: Refusal[];
  /** The findings are certain only once the first render has been repeated this many times more. */
  moreRepeats: number;
};

const settle = "set the chart's value for it, to fixed text or to a parameter, or replace the field with a patch";
export const reasons = {
  time: `holds the time of the build, so no two builds would be alike; ${settle}`,
  generated: `differs between two renders of the same input, and is not plain random text, a key or a certificate (it may be a time, a number, a salted hash, or a changed copy of a random value); ${settle}`,
  generatedObject:
    "is not the same in two renders of the same input, as when a name is random or a list has no fixed order; " +
    "set the chart's value that fixes it or turns it off, or use a patch",
};

function notCopied({ changed, standIns }: Render, what: string): string {
  const given = changed.map((name) => `${name}=${JSON.stringify(standIns[name])}`).join(" and ");
  return (
    `the chart does more than copy the parameter ${changed.join(" or ")}: with ${given}, ${what}. Use a profile for this ` +
    "choice, or narrow the parameter (enum, minimum, maximum, pattern, maxLength) to values that the chart only copies"
  );
}

function piecesOf({ texts, isString }: ChangedValue, renders: Render[], chosen = renders): Piece[] | undefined {
  const pieces = splitIntoPieces(
    texts.filter((_, at) => chosen.some((one) => one === renders[at])),
    chosen,
  );
  // A number or a boolean can only be a whole parameter.
  const isWhole = pieces?.length === 1 && (pieces[0]?.kind === "parameter" || pieces[0]?.kind === "text");
  return isString || isWhole ? pieces : undefined;
}

/** Adds one render after another, to find the one that cannot be explained. */
function whyUnexplained(value: ChangedValue, renders: Render[]): string {
  const repeats = inRepeats(renders, renders);
  if (!piecesOf(value, renders, repeats)) return reasons.generated;
  const culprit = renders.find((_, at) => at >= repeats.length && !piecesOf(value, renders, renders.slice(0, at + 1)));
  return culprit ? notCopied(culprit, "the field is not what a copy would give") : reasons.generated;
}

/** `renders` starts with the repeats. */
export function explainDifferences(renders: Render[], parameters: Parameters): Findings {
  const { values, structures } = findDifferences(renders);
  const findings: Findings = { fields: [], checksums: [], randomValues: new Map(), refusals: [], moreRepeats: 0 };
  const { fields, checksums, refusals } = findings;
  // Something random also differs in the renders with other stand-ins.
  const random = structures.filter(({ render }) => render.changed.length === 0);
  const blamed = new Set<string>();
  for (const { object, path, render } of random.length > 0 ? random : structures) {
    const what = path.length === 0 ? "the object is added or left out" : "the field is added, left out or changed";
    const id = JSON.stringify([object.body.kind, object.source, random.length > 0 ? path.slice(0, -1) : path]);
    if (!blamed.has(id))
      refusals.push({ object, path, reason: random.length > 0 ? reasons.generatedObject : notCopied(render, what) });
    blamed.add(id);
  }
  for (const value of values) {
    const pieces = piecesOf(value, renders);
    const isCopy = pieces && allSame(inRepeats(value.texts, renders));
    const [first] = pieces ?? [];
    if (!isCopy && isChecksum(value)) checksums.push(value);
    else if (!pieces) refusals.push({ ...value, reason: whyUnexplained(value, renders) });
    else if (!value.isString && first?.kind === "parameter" && parameters[first.name]?.type === "string") {
      const reason = `the chart makes a number or a boolean of the string parameter ${first.name}; give the parameter that type`;
      refusals.push({ ...value, reason });
    } else fields.push({ ...value, pieces });
  }

  const randomIn = ({ pieces }: Field): RandomPiece[] => leavesOf(pieces).filter((piece) => piece.kind === "random");
  const pieces = fields.flatMap(randomIn);
  if (pieces.length === 0 && refusals.length === 0) return findings;
  findings.moreRepeats = repeatsForRandomText - inRepeats(renders, renders).length;
  if (findings.moreRepeats > 0) return findings;

  findings.randomValues = findRandomValues(pieces);
  const kinds = new Map([...findings.randomValues.values()].flat().map((value) => [value, classify(value)]));
  const isAlone =
    kinds.size === 1 && !fields.some((field) => leavesOf(field.pieces).some(({ kind }) => kind === "pem"));
  const isRandom = (value: RandomValue): boolean => {
    const kind = kinds.get(value);
    return kind?.definition !== undefined && (isAlone || !kind.isEncoding);
  };
  for (const field of fields)
    if (!randomIn(field).every((piece) => findings.randomValues.get(piece)?.every(isRandom)))
      refusals.push({ ...field, reason: reasons.generated });
  findings.moreRepeats = Math.max(0, ...Array.from(kinds.values(), (kind) => kind.renders - renders.length));
  // Mostly a few more renders show that all places have the same alphabet.
  if (findings.moreRepeats === 0 && refusals.length === 0 && pieces.some(mayHaveParts))
    findings.moreRepeats = Math.min(Math.ceil(renders.length / 4), rendersForParts - renders.length);
  return findings;
}
