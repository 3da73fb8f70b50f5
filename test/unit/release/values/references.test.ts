import { expect, test } from "vitest";
import { fill } from "../../../../src/release/values/references.ts";

const values = { replicas: 3, word: "yes", nested: "${keelson.word} $& $1", lines: "a\nb: c" };
const filled = (value) => fill(value, (name) => values[name]);

test("a field that is only a reference takes the value's type", () => {
  const object = { a: "${keelson.replicas}", b: ["x${keelson.replicas}"], c: "${keelson.word}" };
  expect(filled(object)).toEqual({ a: 3, b: ["x3"], c: "yes" });
});

test("a value changes no structure, and is not searched for references", () => {
  expect(filled({ a: "${keelson.lines}", b: "<${keelson.nested}>" })).toEqual({
    a: "a\nb: c",
    b: "<${keelson.word} $& $1>",
  });
});

test("a shell's variables are left alone", () => {
  expect(filled("echo ${HOME} $word ${word:-${keelson.word}}")).toBe("echo ${HOME} $word ${word:-yes}");
});
