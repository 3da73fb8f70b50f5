import { expect, test } from "vitest";
import { CacheIndex } from "../../../src/sdk/cache-index.ts";

const object = (name, values) => ({ apiVersion: "v1", kind: "Any", metadata: { name }, values });

test("an object is under each of its current values, once", () => {
  const index = new CacheIndex(({ values }) => values);
  for (const each of [object("one", ["a", "b"]), object("two", ["b", "b"]), object("one", ["c"])]) index.set(each);
  expect(["a", "b", "c"].map((value) => index.keys(value))).toEqual([[], ["two"], ["one"]]);
});

test("an object is removed even if the function now answers differently", () => {
  let value = "a";
  const index = new CacheIndex(() => [value]);
  index.set(object("one", []));
  value = "b";
  index.remove("one");
  expect(index.keys("a")).toEqual([]);
});

test.each([["ab"], [undefined], [["a", undefined]]])(
  "the result %j leaves out only that object, until it changes",
  (bad) => {
    const index = new CacheIndex(({ values }) => values);
    for (const each of [object("one", ["a"]), object("two", ["a"]), object("one", bad)]) index.set(each);
    expect([index.keys("a"), [...index.failures.keys()]]).toEqual([["two"], ["one"]]);
    index.set(object("one", ["a"]));
    expect([index.keys("a"), index.failures.size]).toEqual([["two", "one"], 0]);
  },
);
