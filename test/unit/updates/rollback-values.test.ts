import { expect, test } from "vitest";
import { checkValues } from "../../../src/desired/values/check.ts";
import { fallbackValues } from "../../../src/updates/rollback-values.ts";

const entryOf = (word: string) => {
  const version = word.replace("?", "");
  return { version, image: version, state: word.endsWith("?") ? "Partial" : "Completed" };
};
const revisions = [
  { ...entryOf("1.1.0"), parameters: { size: "large" } },
  { ...entryOf("1.0.0"), parameters: { size: 3 } },
];

test.each([
  ["a retyped value", "1.1.0? 1.0.0", { size: "large" }, 3],
  ["a removed value", "1.1.0 1.0.0", {}, 3],
  ["a value that fits", "1.1.0? 1.0.0", { size: 5 }, 5],
  ["a retyped value, once it has completed", "1.0.0 1.1.0? 1.0.0", { size: "large" }, 3],
  ["a new mistake, once it has completed", "1.0.0 1.1.0? 1.0.0", { size: "huge" }, "refused"],
  ["a mistake with no rollback", "1.0.0", { size: "large" }, "refused"],
])("what a rollback makes of %s", (_title, entries, given, expected) => {
  const cluster = { accepted: { revisions }, history: entries.split(" ").map(entryOf) };
  const fallback = fallbackValues(cluster, entryOf("1.0.0"), given);
  const { parameters, problems } = checkValues({ size: { type: "integer" } }, given, () => undefined, fallback);
  expect(problems.length > 0 ? "refused" : parameters.size).toBe(expected);
});
