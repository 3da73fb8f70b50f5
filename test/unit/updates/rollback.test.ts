import { expect, test } from "vitest";
import { isRollback, rollbackTarget, undoneByRollback } from "../../../src/updates/rollback.ts";

/** Oldest first. A `?` marks an entry that did not complete. */
function historyOf(text) {
  const entries = text.split(" ").map((word) => {
    const version = `${word.replace("?", "")}.0`;
    return { version, image: `release:${version}`, state: word.endsWith("?") ? "Partial" : "Completed" };
  });
  return entries.toReversed();
}

test.each([
  ["an install", "1.0?", "none"],
  ["an install that was retargeted", "1.0? 1.1?", "none"],
  ["a first release", "1.0", "none"],
  ["an unfinished update", "1.0 1.1?", "1.0.0"],
  ["an update that was retargeted", "1.0 1.1? 1.2?", "1.0.0"],
  ["a completed update", "1.0 1.1", "1.0.0"],
  ["a completed update that was retargeted", "1.0 1.1? 1.2", "1.0.0"],
  ["a change of values", "1.0 1.1 1.1?", "1.0.0"],
  ["a rollback under way", "0.9 1.0 1.1 1.0?", "none"],
  ["a completed rollback", "0.9 1.0 1.1 1.0", "0.9.0"],
  ["a second try", "1.0 1.1? 1.0? 1.1?", "1.0.0"],
])("the rollback target of %s", (_title, history, version) => {
  expect(rollbackTarget(historyOf(history))?.version ?? "none").toBe(version);
});

test.each([
  ["1.0 1.1? 1.0?", true, ["1.1.0"]],
  ["1.0 1.1 1.0?", true, ["1.1.0"]],
  ["1.0 1.1? 1.2? 1.0? 1.0?", true, ["1.2.0", "1.1.0"]],
  ["1.0 1.1? 1.0", true, []],
  ["1.0 1.1 1.0 1.1?", false, []],
  ["1.0 1.1 1.0? 1.1?", false, []],
  ["0.9 1.0 1.1 0.9?", false, []],
  ["1.0 1.0?", false, []],
])("whether %s ends in a rollback, and what that undoes", (history, expected, undone) => {
  expect(isRollback(historyOf(history))).toBe(expected);
  expect(undoneByRollback(historyOf(history)).map(({ version }) => version)).toEqual(undone);
});
