// Random zod schemas, as source text so that a failure can be pasted, each with values that are valid or nearly so.
import { createRequire } from "node:module";
import { runInThisContext } from "node:vm";
import fc from "fast-check";
import { isJsonObject } from "../../src/api/json.ts";

/** The CommonJS build, which is another copy of zod, as an author's is. */
export const authorsZod = createRequire(import.meta.url)("zod");

export const evaluate = (source: string) => runInThisContext(`(z) => ${source}`)(authorsZod);

export type Case = { source: string; value: fc.Arbitrary<any> };

const leaf = (source: string, ...values): Case => ({ source, value: fc.constantFrom(...values) });
const words = ["", "a", "ab", "AB", "abc", "a.b", "50%", "auto", "é", "a\nb"];
const whole = [-3, 0, 1, 2, 4, 9, 10, 65];
const numbers = [...whole, -0.5, 0.25, 2.5];
const uuid = "123e4567-e89b-42d3-a456-426614174000";

const strings = [
  ...["", ".min(1)", ".max(2)", ".length(2)", ".regex(/^\\d+%$/)", ".regex(/^ab$/i)", ".regex(/^b$/m)"]
    .concat(".regex(/^[\\u00e0-\\u00ff]/)", '.startsWith("a").endsWith("b")', ".lowercase()", '.brand("b")')
    .map((check) => leaf(`z.string()${check}`, ...words)),
  leaf('z.enum(["auto", "a.b"])', "auto", "a.b", "axb"),
  leaf('z.literal("ab")', "ab", "ab", "a"),
  leaf('z.templateLiteral([z.int(), "%"])', "50%", "5%", "%"),
  leaf("z.email()", "a@example.com", "a@b"),
  leaf("z.uuid()", uuid, uuid.slice(1)),
  leaf("z.hostname()", "db", "db-0.example.com", "a.b", "-a", "a".repeat(64)),
  leaf("z.ipv4()", "192.0.2.1", "192.0.2"),
  leaf("z.cidrv6()", "2001:db8::/32", "2001:db8::"),
  leaf("z.base64()", "YQ==", "YQ"),
  leaf("z.url()", "https://example.com/a", "example"),
  leaf(
    "z.httpUrl()",
    "HTTP://u:p@a.example.com:80/a?b",
    "https://db/a.com",
    "ftp://example.com",
    `http://${"a.".repeat(126)}com`,
  ),
  leaf("z.url({ protocol: /^(oci|s3)$/ })", "s3://a/b", "oci://example.com", "s3a://a"),
  leaf("z.iso.datetime()", "2024-02-29T10:00:00Z", "2023-02-29T10:00:00Z"),
];
const integers = [
  ...[
    "",
    ".positive()",
    ".min(1).max(9)",
    ".gt(1).lt(9)",
    ".multipleOf(2)",
    ".gt(0.5)",
    ".multipleOf(2).multipleOf(5)",
  ].map((check) => leaf(`z.int()${check}`, ...whole, 2.5)),
  leaf("z.int32()", 1, -3, 2 ** 31),
  leaf("z.literal([1, 65])", 1, 65, 2, "A"),
];
const anything = fc.constantFrom(1, "a", null, [1, "a", null], { a: { b: [null] }, c: null }, true);
const others = [
  ...["", ".gt(0)", ".min(1).lt(4)", ".lte(2.5)", ".min(0.25).lt(2.5)", ".gt(-0.5)", ".max(-0.5)"].map((check) =>
    leaf(`z.number()${check}`, ...numbers),
  ),
  leaf("z.float64()", ...numbers),
  leaf("z.boolean()", true, false, "true"),
  leaf("z.literal(true)", true, false),
  leaf('z.literal([1, "a", null])', 1, "a", null, 2, "1"),
  ...["unknown", "any", "json"].map((name) => ({ source: `z.${name}()`, value: anything })),
  leaf('z.any().meta({ type: "object" })', { a: { b: 1 } }),
  leaf('z.any().meta({ type: "array" })', [{ a: 1 }, null]),
  leaf(
    'z.array(z.int()).refine((a) => a.length !== 1).meta({ "x-kubernetes-validations": [{ rule: "size(self) != 1" }] })',
    [],
    [1],
    [1, 2],
  ),
];
const unsupported = ["z.date()", "z.bigint()", "z.string().regex(/(?!a)/)", "z.int().refine(Boolean)"].map((source) =>
  leaf(source, 1),
);

/** Whether zod has left out a field, which strict validation refuses, or has kept it for another variant. */
export function strips(given, parsed): boolean {
  if (!isJsonObject(given) && !Array.isArray(given)) return false;
  return Object.entries(given).some(([key, value]) => !(key in parsed) || strips(value, parsed[key]));
}

/** The server checks a field of another variant, which zod leaves out. This gives the value without such fields. */
function stripped({ source, value }: Case) {
  let schema;
  return value.map((item) => {
    const given = JSON.parse(JSON.stringify(item));
    const { success, data } = (schema ??= evaluate(source)).safeParse(given);
    return success && strips(given, data) ? data : item;
  });
}

const list = (items: Case[]): string => items.map(({ source }) => source).join(", ");
const anyOf = (items: Case[]) => fc.oneof(...items.map(({ value }) => value));
const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 12 }, { arbitrary: rare, weight: 1 });
const union = (options: Case[]): Case => ({ source: `z.union([${list(options)}])`, value: anyOf(options) });

function validValue({ source, value }: Case) {
  let schema;
  const isValid = (item) => (schema ??= evaluate(source)).safeParse(JSON.parse(JSON.stringify(item))).success;
  return fc.array(value, { minLength: 3, maxLength: 3 }).map((items) => items.find(isValid) ?? items[0]);
}

function object(style: string, fields: Record<string, Case>): Case {
  const entries = Object.entries(fields);
  // Most fields are valid, or nearly every object would be refused.
  const values = Object.fromEntries(
    entries.map(([name, field]) => [name, mostly(mostly(validValue(field), field.value), fc.constant(undefined))]),
  );
  const extra = style === "object" ? fc.constant(undefined) : mostly(fc.constant(undefined), fc.constant({ z: 1 }));
  return {
    source: `z.${style}({ ${entries.map(([name, { source }]) => `${name}: ${source}`).join(", ")} })`,
    value: fc.record({ ...values, extra }),
  };
}

/** Half of the values have the tag of one variant and the fields of another, or the fields of two. */
function variants(start: string, options: Case[]): Case {
  // zod lets a loose variant hold anything in another variant's field, which a CRD cannot.
  const isLoose = options[0]?.source.startsWith("z.looseObject");
  const mixed = fc
    .tuple(anyOf(options), anyOf(options), fc.boolean())
    .map(([a, b, both]) => ({ ...(both && b), ...a, type: b.type }));
  return { source: `${start}[${list(options)}])`, value: isLoose ? anyOf(options) : fc.oneof(anyOf(options), mixed) };
}

function withDefault(inner: Case, seed: number): Case {
  const schema = evaluate(inner.source);
  const valid = fc.sample(stripped(inner), { seed, numRuns: 10 }).find((value) => schema.safeParse(value).success);
  return valid === undefined || valid === null
    ? inner
    : { ...inner, source: `${inner.source}.prefault(${JSON.stringify(valid)})` };
}

const scalar = (choices: Case[]) => fc.constantFrom(...choices);

export const schemaCases = fc.letrec<any>((tie) => {
  const inner: fc.Arbitrary<Case> = tie("schema");
  const field = fc.oneof(
    { arbitrary: inner, weight: 4 },
    { arbitrary: inner.map((item) => ({ ...item, source: `${item.source}.optional()` })), weight: 3 },
    fc.tuple(inner, fc.nat()).map(([item, seed]) => withDefault(item, seed)),
  );
  const style = fc.constantFrom("object", "object", "strictObject", "looseObject");
  const fields = (names: string[]) =>
    fc.dictionary(fc.constantFrom(...names), field, { minKeys: 1, maxKeys: 2, noNullPrototype: true });
  // Variants share fields that have one type and different limits.
  const shared = fc.record(
    {
      n: scalar(integers),
      s: fc.oneof(
        scalar(strings),
        scalar(strings).map((item) => ({ ...item, source: `${item.source}.optional()` })),
      ),
      o: scalar(integers).map((n) => object("object", { n })),
      l: scalar(strings).map(({ source, value }) => ({
        source: `z.array(${source})`,
        value: fc.array(value, { maxLength: 2 }),
      })),
    },
    { requiredKeys: [] },
  );
  const options = (tagged: boolean) =>
    fc
      .tuple(
        tagged ? style : fc.constantFrom("object", "strictObject"),
        ...["p", "q"].map((tag) => fc.tuple(fc.constant(tag), shared, fields([tag]))),
      )
      .map(([name, ...all]: any) =>
        all.map(([tag, common, own]) =>
          object(name, { ...(tagged && { type: leaf(`z.literal("${tag}")`, tag) }), ...common, ...own }),
        ),
      );
  const tagged = options(true).map((all) => variants('z.discriminatedUnion("type", ', all));
  const keys = fc.constantFrom(
    ...["z.string()", "z.string().regex(/^[ab]$/)", "z.string().max(1)", 'z.enum(["a", "b"])'].map(
      (key) => `z.record(${key}`,
    ),
    'z.partialRecord(z.enum(["a", "b"])',
  );
  return {
    schema: fc.oneof(
      { maxDepth: 3, depthSize: "medium" },
      {
        arbitrary: mostly(scalar([...strings, ...integers, ...others]), mostly(scalar(others), scalar(unsupported))),
        weight: 4,
      },
      fc
        .array(scalar([...strings, ...integers, ...integers, leaf("z.null()", null)]), { minLength: 2, maxLength: 3 })
        .map(union),
      inner.map(({ source, value }) => ({ source: `${source}.nullable()`, value: mostly(value, fc.constant(null)) })),
      fc
        .tuple(
          inner,
          fc.constantFrom("@.readonly()", '@.describe("d")', '@.meta({ id: "x", owner: 1 })', "z.lazy(() => @)"),
        )
        .map(([item, wrapper]) => ({ ...item, source: wrapper.replace("@", () => item.source) })),
      fc
        .tuple(inner, fc.constantFrom("z.array(@)", "z.array(@).min(1).max(2)", "z.tuple([@, @])"))
        .map(([item, wrapper]) => ({
          source: wrapper.replaceAll("@", () => item.source),
          value: fc.array(item.value, { maxLength: 3 }),
        })),
      fc.tuple(keys, inner, fc.constantFrom("", ".meta({ maxProperties: 9 })")).map(([start, item, limit]) => ({
        source: `${start}, ${item.source})${limit}`,
        value: fc.dictionary(fc.constantFrom("a", "b", "a", "b", "cc"), item.value, { maxKeys: 3 }),
      })),
      fc.tuple(style, fields(["a", "b", "c"])).map(([name, all]) => object(name, all)),
      tagged,
      fc.tuple(fc.constantFrom("z.union(", "z.xor("), options(false)).map(([start, all]) => variants(start, all)),
      fc
        .tuple(
          fc.oneof(
            tagged,
            fields(["a"]).map((all) => object("object", all)),
          ),
          fields(["b"]),
        )
        .map(([left, all]) => ({
          source: `${left.source}.and(${object("object", all).source})`,
          value: fc.tuple(left.value, stripped(object("object", all))).map(([a, b]) => ({ ...b, ...a })),
        })),
    ),
  };
}).schema as fc.Arbitrary<Case>;
