// A generated value is named after the object and field that hold it, so that it has the same name in every release.
import { type Json, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey, refOf } from "../../api/object.ts";
import type { Place } from "./differences.ts";
import { sha256 } from "./names.ts";

/** `before` is the text that leads up to the value in its field, and `isWhole` says that the field holds nothing else. */
export type Use<T> = Place & { value: T; before: string; isWhole: boolean };

/** An item of a list is known by its name, if it has one, since another release may move it. */
function stablePath({ object, path }: Place): string[] {
  let current: Json | undefined = object.body;
  return path.map((step, depth) => {
    current = Array.isArray(current) ? current[Number(step)] : valueAt(current, String(step));
    if (depth === 0 && step === "stringData") return "data";
    return typeof step === "number" ? (stringAt(current, "name") ?? "") : step;
  });
}

function nameAt(use: Use<unknown>): string {
  const ref = refOf(use.object.body);
  const path = stablePath(use);
  // The setting that it belongs to, in a file that holds several values.
  const setting = use.isWhole ? "" : (/([A-Za-z][\w.-]*)\W*$/.exec(use.before.slice(-200))?.[1] ?? "");
  const words = [ref.kind.toLowerCase(), ref.namespace ?? "", ref.name, path.at(-1) ?? ""].filter(Boolean);
  const hash = sha256(JSON.stringify([objectKey(ref), path, setting])).slice(0, 8);
  return [...words.map((word) => word.replace(/[^\w-]/g, "-").slice(0, 40)), hash].join(".");
}

/** Each value's name, and its main place: in a Secret if it is in one, and alone in its field if it is anywhere. */
export function nameValues<T>(uses: Use<T>[]): Map<T, { name: string; place: Place }> {
  const ranked = uses.map((use) => {
    const name = nameAt(use);
    return { use, name, rank: `${Number(!isKind(use.object.body, kinds.secret))}${Number(!use.isWhole)}${name}` };
  });
  const named = new Map<T, { name: string; place: Place }>();
  const counts = new Map<string, number>();
  for (const { use, name } of ranked.toSorted((a, b) => Number(a.rank > b.rank) - Number(a.rank < b.rank))) {
    if (named.has(use.value)) continue;
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    named.set(use.value, { name: count === 1 ? name : `${name}-${count}`, place: use });
  }
  return named;
}
