// `crdFor` against the API server. KEELSON_CRD_ROUNDS=N tries N CRDs instead of one.
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { sameJson } from "../../src/api/json.ts";
import { crdFor, defineKind } from "../../src/sdk/define-kind.ts";
import { useCluster } from "../support/cluster.ts";
import { authorsZod as z, evaluate, schemaCases, strips } from "../support/zod-schemas.ts";

const cluster = useCluster();
const group = "schemas.example.com";

/** Installs a CRD, and returns a function that gives what the server would store for an object, or its refusal. */
async function install(crd) {
  await cluster.admin.create(crd, { strict: true });
  const head = { apiVersion: `${group}/v1`, kind: crd.spec.names.kind };
  await vi.waitFor(() => cluster.admin.list(head), 60_000);
  return (fields): Promise<any> =>
    cluster.admin
      .create({ ...head, metadata: { name: "a" }, ...fields }, { strict: true, dryRun: true })
      .catch((error) => {
        if (![400, 422].includes(error.code)) throw error;
        return { refusal: error.message };
      });
}

const crdOf = (kind: string, fields) =>
  crdFor({ group, kind, plural: `${kind.toLowerCase()}s`, spec: z.object(fields), status: z.object({}) });

const rounds = Array.from({ length: Number(process.env["KEELSON_CRD_ROUNDS"] ?? 1) }, (_, round) => round);

test.for(rounds)("the server accepts, refuses and stores what zod does, in random CRD %i", async (round) => {
  const seed = (fc.readConfigureGlobal().seed ?? 0) * 1000 + round;
  const refusals: string[] = [];
  const cases = fc.sample(schemaCases, { seed, numRuns: 100 }).flatMap((item, index) => {
    const schema = evaluate(item.source);
    try {
      crdOf("Probe", { field: schema });
      return [
        { ...item, schema, name: `f${index}`, values: fc.sample(item.value, { seed: seed + index, numRuns: 8 }) },
      ];
    } catch (error: any) {
      refusals.push(error.message);
      return [];
    }
  });
  expect(refusals.filter((message) => !/^cannot make a CRD: spec\.field.+\. [A-Z].+\.$/s.test(message))).toEqual([]);

  const crd = crdOf(`Random${round}`, Object.fromEntries(cases.map(({ name, schema }) => [name, schema.optional()])));
  const create = await install(crd);
  const count = { schemas: cases.length, untranslated: refusals.length, accepted: 0, refused: 0, stripped: 0 };
  const differences: string[] = [];
  await Promise.all(
    cases.map(async ({ source, schema, name, values }) => {
      for (const text of new Set(values.map((value) => JSON.stringify(value)))) {
        const value = JSON.parse(text);
        const { success, data } = schema.safeParse(value);
        const verdict = !success ? "refused" : strips(value, data) ? "stripped" : "accepted";
        count[verdict]++;
        if (verdict === "stripped") continue;
        const { spec, refusal } = await create({ spec: { [name]: value } });
        if (success ? refusal || !sameJson(spec[name], data) : !refusal)
          differences.push(`${source} ${verdict} ${text}; the server: ${refusal ?? JSON.stringify(spec[name])}`);
      }
    }),
  );
  await cluster.admin.delete({ ...crd, name: crd.metadata.name });
  if (rounds.length > 1) console.log(JSON.stringify(count));
  expect(differences.toSorted((a, b) => a.length - b.length)).toEqual([]);
  expect(Math.min(count.schemas, count.accepted, count.refused)).toBeGreaterThan(50);
});

test("the server keeps what a loose variant keeps, and refuses two choices of a one-of or an unknown key", async () => {
  const tls = z.array(z.object({ name: z.string().optional() }));
  const none = z.never().optional();
  const create = await install(
    crdOf("Issuer", {
      provider: z
        .discriminatedUnion("type", [
          z.looseObject({ type: z.literal("plugin") }),
          z.object({ type: z.literal("vault"), tls }),
        ])
        .optional(),
      extended: z.looseObject({}).and(z.object({ tls })).optional(),
      issuer: z.union([z.object({ ca: z.string(), acme: none }), z.object({ acme: z.string(), ca: none })]).optional(),
      limits: z.partialRecord(z.enum(["cpu", "memory"]), z.int()).optional(),
    }),
  );
  const extra = { tls: [{ name: "a", insecure: true }] };
  const spec = { provider: { type: "plugin", ...extra }, extended: extra, issuer: { ca: "a" }, limits: { cpu: 1 } };
  expect(await create({ spec })).toMatchObject({ spec });
  expect((await create({ spec: { issuer: { ca: "a", acme: "b" } } })).refusal).toContain("spec.issuer");
  expect((await create({ spec: { limits: { gpu: 1 } } })).refusal).toContain('k in ["cpu","memory"]');
});

test("the server compares whole numbers with a fractional limit as zod does", async () => {
  const create = await install(crdOf("Ratio", { ratio: z.number().min(0.5).lt(2.5) }));
  const results = await Promise.all([0, 0.5, 1, 2, 2.5, 3].map((ratio) => create({ spec: { ratio } })));
  expect(results.flatMap(({ spec }) => spec?.ratio ?? [])).toEqual([0.5, 1, 2]);
});

test("a kind's object gets its defaults without a spec, and its lists and rules are enforced", async () => {
  const rule = { rule: "self.min <= self.max", message: "min is above max" };
  const range = z
    .object({ min: z.int().default(1), max: z.int().default(3) })
    .refine(({ min, max }) => min <= max)
    .meta({ "x-kubernetes-validations": [rule] });
  const storage = z.discriminatedUnion("type", [
    z.object({ type: z.literal("volume"), size: z.int() }),
    z.object({ type: z.literal("bucket"), url: z.url() }),
  ]);
  const spec = z.object({
    range: range.prefault({}),
    storage: storage.optional(),
    tags: z.array(z.string()).optional().meta({ "x-kubernetes-list-type": "set" }),
    ports: z
      .array(z.object({ name: z.string().default("http"), port: z.int() }))
      .optional()
      .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] }),
  });
  const create = await install(
    crdFor(defineKind({ group, kind: "Pool", plural: "pools", scope: "Cluster", spec, status: range })),
  );
  const refusalOf = async (fields) => (await create({ spec: fields })).refusal;
  expect((await create({})).spec).toEqual({ range: { min: 1, max: 3 } });
  expect(await refusalOf({ range: { min: 4 } })).toContain("min is above max");
  expect(await refusalOf({ tags: ["a", "a"] })).toContain("Duplicate value");
  expect(await refusalOf({ ports: [{ port: 1 }, { port: 2 }] })).toContain("Duplicate value");
  expect(await refusalOf({ storage: { type: "bucket" } })).toContain("spec.storage.url: Required value");
});
