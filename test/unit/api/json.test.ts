import { expect, test } from "vitest";
import { copyJson, numberAt, objectsAt, sameJson, stringAt, valueAt } from "../../../src/api/json.ts";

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

test("a copy shares nothing, and keeps a key named __proto__ as data", () => {
  const text = '{"list":[{"a":null}],"__proto__":{"nested":{"b":1}}}';
  const original = JSON.parse(text);
  const copy = copyJson(original);
  expect([JSON.stringify(copy), Object.getPrototypeOf(copy)]).toEqual([text, Object.prototype]);
  copy.list[0].a = copy["__proto__"].nested.b = 2;
  expect(JSON.stringify(original)).toBe(text);
});
