import { describe, expect, test } from "vitest";
import * as bundled from "zod";
import * as mini from "zod/mini";
import { crdFor, defineKind } from "../../../src/sdk/define-kind.ts";
import { authorsZod as z, evaluate } from "../../support/zod-schemas.ts";

const names = { group: "example.com", kind: "Web", plural: "webs" };
const rootOf = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;
const fieldOf = (field) =>
  rootOf(crdFor({ ...names, spec: z.object({ field }), status: z.object({}) })).properties.spec.properties.field;
const rule = { "x-kubernetes-validations": [{ rule: "true" }] };
const withRule = `.meta(${JSON.stringify(rule)})`;
const tagged = (a: string, b: string) =>
  `z.discriminatedUnion("type", [z.object({ type: z.literal("a"), ${a} }), z.object({ type: z.literal("b"), ${b} })])`;
const mapList = '.meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] })';

test.each([
  'z.string().min(1).regex(/^[:/a-z0-9-\\s]+\\.(?:x|y){1,3}$/).describe("d").default("a.x")',
  "z.object({ a: z.int().positive(), b: z.literal([1, 2]), c: z.literal(true) }).partial().required({ a: true })",
  "z.object({ a: z.number().lt(1).default(0) }).prefault({})",
  "z.array(z.iso.datetime()).nonempty().max(3).nullish()",
  "z.record(z.string(), z.email())",
  "z.object({}).catchall(z.int())",
  "z.strictObject({})",
  "z.object({ a: z.object({ b: z.int() }) }).and(z.object({ a: z.object({ c: z.int() }) }))",
  'z.unknown().meta({ type: "object", "x-kubernetes-preserve-unknown-fields": true })',
  'z.any().meta({ "x-kubernetes-int-or-string": true })',
  'z.string().regex(/^(?!a)/).meta({ pattern: "^[^a]" })',
  'z.object({ a: z.string().trim(), b: z.coerce.number(), c: z.int().catch(1), d: z.lazy(() => z.url()).brand("u") })',
  'z.object({ a: z.string().transform(Number).default(1), b: z.string().default("1").transform(Number) })',
  "z.object({ a: z.preprocess(String, z.string()), b: z.stringbool() })",
  `z.int().refine(Boolean).optional()${withRule}`,
  `z.int()${withRule}.refine(Boolean)`,
])("%s, whose JSON Schema suits a CRD, is left as that", (source) => {
  const field = evaluate(source);
  const expected: any = bundled.toJSONSchema(z.object({ field }), { target: "openapi-3.0", io: "input" });
  expect(fieldOf(field)).toEqual(expected.properties.field);
});

test.each([
  ['z.string().readonly().meta({ id: "a", examples: ["b"], title: "c" })', { type: "string", title: "c" }],
  ['z.union([z.literal("a"), z.literal("b")])', { type: "string", enum: ["a", "b"] }],
  [String.raw`z.string().regex(/(?<n>a)\(?<b>[(?<c>]/)`, { type: "string", pattern: String.raw`(a)\(?<b>[(?<c>]` }],
  ["z.boolean().default(true).meta({ default: false })", { type: "boolean", default: false }],
  [
    'z.union([z.boolean(), z.string(), z.null()]).meta({ "x-kubernetes-preserve-unknown-fields": true })',
    { "x-kubernetes-preserve-unknown-fields": true, nullable: true },
  ],
  [
    'z.union([z.number(), z.string()]).meta({ "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, { type: "string" }] })',
    { "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, { type: "string" }] },
  ],
  ["z.string().regex(/^\\u00e9.$/gis)", { type: "string", pattern: "(?is)^\\x{00e9}.$" }],
  ['z.url().startsWith("https:")', { type: "string", format: "uri", pattern: expect.stringMatching(/^\^https:/) }],
  [
    "z.union([z.string().max(4), z.int32().min(0)])",
    {
      "x-kubernetes-int-or-string": true,
      anyOf: [{ type: "integer" }, { type: "string" }],
      maxLength: 4,
      minimum: 0,
      maximum: 2 ** 31 - 1,
    },
  ],
])("%s is translated", (source, expected) => {
  expect(fieldOf(evaluate(source))).toEqual(expected);
});

test("rules add up, with each other and with the one for a record's keys", () => {
  const [a, b, c] = ["a", "b", "c"].map((name) => ({ "x-kubernetes-validations": [{ rule: name }] }));
  const field = fieldOf(
    z
      .partialRecord(z.enum(["x"]), z.int())
      .meta(a)
      .meta(b)
      .describe("d")
      .optional()
      .meta(c),
  );
  expect(field["x-kubernetes-validations"].map(({ rule }) => rule)).toEqual(['self.all(k, k in ["x"])', "a", "b", "c"]);
});

test("a record with enum keys requires them, unless its values may be anything", () => {
  const withValues = (values) => fieldOf(z.record(z.enum(["a"]), values));
  expect(withValues(z.int())).toHaveProperty("required", ["a"]);
  expect(withValues(z.unknown())).toEqual({ type: "object", properties: { a: fieldOf(z.unknown()) } });
});

test("a default that every variant has is kept", () => {
  const size = "size: z.int().default(1)";
  expect(fieldOf(evaluate(tagged(size, size.replace("int()", "int().max(3)")))).properties.size.default).toBe(1);
});

test("metadata is read from zod/mini, and from a zod that has a registry of its own", () => {
  const older = Object.create(z.boolean(), { meta: { value: () => rule } });
  for (const schema of [mini.boolean().check(mini.meta(rule)), older])
    expect(fieldOf(schema)).toEqual({ type: "boolean", ...rule });
});

test.each([
  ["z.int().refine(Boolean)", " has more checks that only zod can run (1) than CEL rules (0)"],
  ["z.array(z.object({ a: z.int().optional().superRefine(() => {}) }))", "[].a has more checks"],
  ["z.record(z.string(), z.int().check(() => {}))", ".* has more checks"],
  ["z.record(z.string().refine(Boolean), z.int())", " (a key) has more checks"],
  [
    `z.int().refine(Boolean)${withRule}.refine(Boolean)`,
    " has more checks that only zod can run (2) than CEL rules (1)",
  ],
  [`z.object({ a: z.int().refine(Boolean) })${withRule}`, ".a has more checks"],
  ["z.string().transform(Number).pipe(z.int())", " has more checks"],
  ["z.string().transform(Number).refine(Boolean)", " has more checks"],
  ["z.json().refine(Boolean)", " has more checks"],
  ["z.url({ hostname: /^a/ })", " has more checks"],
  ["z.url({ protocol: /s$/ })", " has more checks"],
  ["z.jwt()", " has more checks"],
  ["z.date()", " is a z.date(), which a CRD cannot describe. Use z.iso.datetime()"],
  ["z.int64()", " is a z.bigint()"],
  ["z.set(z.int())", " is a z.set()"],
  ["z.map(z.string(), z.int())", " is a z.map()"],
  ["z.custom()", " is a z.custom()"],
  ["({})", " is not a schema of zod 4"],
  ["z.tuple([z.string(), z.int()])", " is a tuple"],
  ["z.union([z.string(), z.array(z.string())])", " may be string or array"],
  ["z.union([z.number(), z.string()])", " may be number or string"],
  [tagged("v: z.int()", "v: z.boolean()"), ".v may be integer or boolean"],
  [tagged("v: z.int().default(1)", ""), ".v has a default that not every variant"],
  [tagged("v: z.int().default(1)", "v: z.int().default(2)"), ".v has a default that not every variant"],
  [tagged(`v: z.int()${withRule}`, "v: z.int()"), ".v has variants that differ in x-kubernetes-validations"],
  ["z.object({ a: z.int() }).catchall(z.int())", " has both named fields and a .catchall()"],
  ["z.object({ a: z.int() }).and(z.record(z.string(), z.int()))", " is an intersection"],
  ["{ const a = z.object({ get next() { return a.optional(); } }); return a; }", ".next contains itself"],
  ["{ const a = z.lazy(() => z.array(a)); return a; }", "[] contains itself"],
  ["z.array(z.record(z.string().min(2), z.int()))", "[] limits its keys, which takes a CEL rule that would cost more"],
  ["z.record(z.string().min(2), z.unknown())", " limits its keys, which takes a CEL rule, and CEL cannot read"],
  [`z.array(z.record(z.string().min(2), z.int())${withRule})`, "[] limits its keys"],
  ['z.record(z.string(), z.any()).meta({ "x-kubernetes-embedded-resource": true })', " is an embedded resource"],
  ["z.record(z.int(), z.int())", " has keys that a CRD cannot check"],
  ["z.object({ a: z.int().min(1) }).default({ a: 0 })", ".a has a default that is not valid"],
  ["z.object({}).default({ a: 0 })", ".a is in a default but not in the schema"],
  ["z.number().default(Math.random)", " has a default that changes"],
  ["z.number().multipleOf(0.5)", " is a multiple of a fraction"],
  ...["(?<!a)b", "(a)\\1", "[^]", "[_-\\s]", "a{1001}", "(a{40}b){40}", "\\p{L}"].map((pattern) => [
    `z.string().regex(/${pattern}/)`,
    ` has the pattern /${pattern}/, and the API server's RE2 does not support`,
  ]),
  [`z.unknown()${withRule}`, " has a CEL rule, and CEL cannot read"],
  ['z.int().meta({ "x-kubernetes-validation": [] })', " has x-kubernetes-validation, which Kubernetes does not know"],
  ["z.array(z.int()).meta({ uniqueItems: true })", " has uniqueItems"],
  ['z.array(z.object({})).meta({ "x-kubernetes-list-type": "set" })', " is a set of items that are not atomic"],
  [
    'z.array(z.object({})).meta({ "x-kubernetes-list-type": "map" })',
    " has an x-kubernetes-list-type that is not valid",
  ],
  [`z.array(z.object({ name: z.string().optional() }))${mapList}`, "[].name cannot be a key of its list"],
])("%s is refused, by its path", (source, message) => {
  expect(() => fieldOf(evaluate(source))).toThrow(`cannot make a CRD: spec.field${message}`);
});

describe("the CRD of a kind", () => {
  const crdOf = (options): any => crdFor(defineKind({ ...names, spec: z.object({}), ...options }));

  test.each([
    [{ group: "example" }, "group: expected a lower-case domain"],
    [{ group: "example.com/v1" }, "group: expected a lower-case domain"],
    [{ plural: "Webs" }, "plural: expected lower-case"],
    [{ kind: "My Web" }, "kind: expected letters"],
    [{ status: z.object({ conditions: z.string() }) }, "status.conditions is a field that every kind has"],
    [{ status: z.object({}).refine(Boolean) }, "status has more checks"],
    [{ spec: z.object({ a: z.string().transform(Number) }) }, "spec.a has a .transform()"],
    [{ spec: z.object({ a: z.string().nullable().default(null) }) }, "spec.a has the default null"],
  ])("is refused for bad options (%#)", (options, message) => {
    expect(() => crdOf(options)).toThrow(message);
  });

  test("may have what a reconciler's parsing does without changing a type", () => {
    const { properties } = rootOf(crdOf({ spec: z.object({ a: z.string().trim(), b: z.coerce.number() }) }));
    expect(properties.spec.properties).toEqual({ a: { type: "string" }, b: { type: "number" } });
  });

  test("requires a spec if an empty one may be invalid", () => {
    for (const spec of [z.object({ a: z.int() }), z.object({}).meta(rule)])
      expect(rootOf(crdOf({ spec })).required).toEqual(["spec"]);
  });

  test("keeps what the status schema says of itself, and requires none of its fields", () => {
    const status = z.looseObject({ url: z.string() }).refine(Boolean).meta(rule).describe("d");
    expect(rootOf(crdOf({ status })).properties.status).toEqual({
      type: "object",
      description: "d",
      "x-kubernetes-preserve-unknown-fields": true,
      ...rule,
      properties: { url: { type: "string" }, conditions: expect.anything(), observedGeneration: expect.anything() },
    });
  });

  test("has the author's column in place of the standard one of that name", () => {
    const { additionalPrinterColumns } = crdOf({ columns: [{ name: "READY", jsonPath: ".status.up" }] }).spec
      .versions[0];
    expect(additionalPrinterColumns.map(({ name }) => name)).toEqual(["Reason", "READY", "Age"]);
  });
});
