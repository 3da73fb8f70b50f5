import { expect, test } from "vitest";
import { retainedAnnotation, withRetained } from "../../../src/desired/crd.ts";
import { annotated, crd } from "../../support/releases.ts";

const text = { type: "string" };
const open = { "x-kubernetes-preserve-unknown-fields": true };
const struct = (properties: object, more = {}) => ({ type: "object", properties, ...more });
const mapOf = (additionalProperties: object) => ({ type: "object", additionalProperties });
const listOf = (items: object) => ({ type: "array", items });
const version = (name: string, storage: boolean, spec: object = struct({ a: text })) => ({
  name,
  served: true,
  storage,
  schema: { openAPIV3Schema: struct({ spec }) },
});
const definition = (versions: object[], spec = {}) => {
  const base = crd("example.com", "Widget");
  return { ...base, spec: { ...base.spec, versions, ...spec } };
};
const desiredOf = (body: object): any => ({ body, stamp: { digest: "old", inputs: "", seal: "" } });
const liveOf = (body: object, storedVersions = ["v1"], digest = "new") => ({
  ...annotated(body, { "keelson.dev/applied": `1:${digest}::` }),
  status: { storedVersions },
});

test.for([
  ["an added field", struct({ a: text }), struct({ a: text, b: text }), struct({ a: text, b: text })],
  ["a renamed field", struct({ a: text }), struct({ b: text }, { required: ["b"] }), struct({ a: text, b: text })],
  [
    "a field of an item",
    listOf(struct({ a: text })),
    listOf(struct({ b: text })),
    listOf(struct({ a: text, b: text })),
  ],
  ["a field of a map's value", mapOf(struct({})), mapOf(struct({ b: text })), mapOf(struct({ b: text }))],
  ["a struct that became a map", struct({ a: text }), mapOf(text), mapOf(text)],
  ["a string that became a struct", text, struct({ b: text }), struct({ b: text })],
  [
    "unknown fields, at any depth",
    struct({ a: struct({ b: text }) }),
    { type: "object", ...open },
    struct({ a: struct({ b: text }, open) }, open),
  ],
  ["a field named like one of every object", struct({}), struct({ constructor: text }), struct({ constructor: text })],
] as const)("a rollback keeps %s", ([_title, stated, present, expected]) => {
  const [desired, live] = [
    desiredOf(definition([version("v1", true, stated)])),
    definition([version("v1", true, present)]),
  ];
  const { body } = withRetained(desired, liveOf(live), true);
  expect(body.spec).toEqual(definition([version("v1", true, expected)]).spec);
  expect(withRetained(desired, liveOf(body, ["v1"], "old"), false).body).toEqual(body);
  expect(withRetained(desired, liveOf(live), false)).toBe(desired);
});

test.for([
  ["a rule", struct({ a: text }), [version("v1", true, struct({ a: { ...text, maxLength: 1 } }))]],
  ["a field that the old schema stores anyway", { type: "object", ...open }, [version("v1", true)]],
  ["a version that nothing was stored in", struct({ a: text }), [version("v1", true), version("v2", false)]],
] as const)("a rollback takes back %s", ([_title, stated, versions]) => {
  const desired = desiredOf(definition([version("v1", true, stated)]));
  expect(withRetained(desired, liveOf(definition([...versions])), true)).toBe(desired);
});

test("a stored version stays the storage version, with the webhook that converts it", () => {
  const conversion = { strategy: "Webhook", webhook: { clientConfig: { url: "https://127.0.0.1:1/" } } };
  const live = definition([version("v1", false), version("v2", true)], { conversion });
  const desired = desiredOf(definition([version("v1", true)], { conversion: { strategy: "None" } }));
  expect(withRetained(desired, liveOf(live, ["v1", "v2"]), true)).toMatchObject({
    body: annotated(live, { [retainedAnnotation]: expect.stringMatching(/^1:\w{16}$/) }),
    retained: { versions: ["v2"], fields: [], conversion: true },
  });
});

test("retained fields outlast a manifest with the same versions, and a mark of a later format", () => {
  const desired = desiredOf(definition([version("v1", true)]));
  const { body } = withRetained(desired, liveOf(definition([version("v1", true, struct({ a: text, b: text }))])), true);
  const relabelled = { ...desired, stamp: { digest: "next" } };
  for (const live of [body, annotated(body, { [retainedAnnotation]: "2:x" })])
    expect(withRetained(relabelled, liveOf(live, ["v1"], "old"), false).retained?.fields).toEqual(["v1.spec.b"]);
});
