import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, copyJson, numberAt, objectsAt, sameJson, stringAt, valueAt } from "../../../src/api/json.ts";

test("a path gives only an own value of the type asked for", () => {
  const value = { a: { text: "1", list: [{ b: 1 }, null, [2]] } };
  expect([stringAt(value, "a", "text"), numberAt(value, "a", "text")]).toEqual(["1", undefined]);
  expect([valueAt(value, "constructor"), valueAt(value, "a", "text", "length")]).toEqual([undefined, undefined]);
  expect([objectsAt(value, "a", "list"), objectsAt(value, "a")]).toEqual([[{ b: 1 }], []]);
});

test("JSON is the same whatever the order of keys, but not of items", () => {
  expect(sameJson({ a: 1, b: [{ c: 1, d: 2 }], e: undefined }, { b: [{ d: 2, c: 1 }], a: 1 })).toBe(true);
  expect([sameJson([1, 2], [2, 1]), sameJson({ a: null }, {}), sameJson("1", 1)]).toEqual([false, false, false]);
});

test("two values are the same JSON exactly when their canonical texts are equal", () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(undefined, null, 0, -0, Number.NaN, "", "0", false, new Date(0), new Date(0).toJSON()),
      fc.array(tie("value"), { maxLength: 1 }),
      fc.dictionary(fc.constantFrom("a", "constructor", "__proto__"), tie("value"), { maxKeys: 2 }),
    ),
  }));
  fc.assert(
    fc.property(value, value, (a, b) => {
      expect(sameJson(a, b)).toBe(canonicalJson(a) === canonicalJson(b));
    }),
    { numRuns: 3000 },
  );
});

test("a copy shares nothing, and keeps a key named __proto__ as data", () => {
  const text = '{"list":[{"a":null}],"__proto__":{"nested":{"b":1}}}';
  const original = JSON.parse(text);
  const copy = copyJson(original);
  expect([JSON.stringify(copy), Object.getPrototypeOf(copy)]).toEqual([text, Object.prototype]);
  copy.list[0].a = copy["__proto__"].nested.b = 2;
  expect(JSON.stringify(original)).toBe(text);
});
