import { expect, test } from "vitest";
import { annotationsChanged, generationChanged, labelsChanged, passes } from "../../../src/sdk/filters.ts";

const object = (metadata = {}, rest = {}) => ({ kind: "Web", metadata: { name: "a", uid: "1", ...metadata }, ...rest });
const filters = [generationChanged, labelsChanged, annotationsChanged];

test.each([
  ["the generation", { generation: 2 }, {}, [generationChanged]],
  ["a label", { labels: { a: "b" } }, {}, [labelsChanged]],
  ["an annotation", { annotations: { a: "b" } }, {}, [annotationsChanged]],
  ["the status", { labels: {}, annotations: {} }, { status: { a: "b" } }, []],
])("a change of %s passes only its own filter", (_what, metadata, rest, passed) => {
  const [after, before] = [object({ generation: 1, ...metadata }, rest), object({ generation: 1 })];
  expect(filters.filter((filter) => filter(after, before))).toEqual(passed);
});

test("without a generation, generationChanged compares the content, and passes if there is none", () => {
  const [before, labels] = [object({}, { data: { a: "1" } }), { labels: { a: "b" } }];
  expect(generationChanged(object({}, { data: { a: "2" } }), before)).toBe(true);
  expect(generationChanged(object(labels, { data: { a: "1" }, status: {} }), before)).toBe(false);
  expect(generationChanged(object(labels), object())).toBe(true);
});

test.each([
  ["an update", object({ generation: 2 }), object(), false],
  ["a creation", object(), undefined, true],
  ["a new object of the same name", object({ uid: "2" }), object(), true],
  ["the start of a deletion", object({ deletionTimestamp: "now" }), object(), true],
  ["a change during a deletion", object({ deletionTimestamp: "now" }), object({ deletionTimestamp: "now" }), true],
  ["a removed finalizer", object(), object({ finalizers: ["example.com/a"] }), true],
])("whether %s passes a watch with a filter that refuses everything", (_what, after, before, expected) => {
  expect(passes([() => false, () => true], after, before)).toBe(expected);
});
