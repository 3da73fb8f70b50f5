import { describe, expect, test } from "vitest";
import { object, ref, valuesCluster } from "../../../support/generated.ts";
import { growthOfReads } from "../../../support/growth.ts";

const random = { type: "random", length: 12, alphabet: "abcdef0123456789" };
const secret = (text) => object("Secret", "db", { stringData: { conf: text } });
const withText = (text, definitions = {}) => ({
  definitions: { "db.pass": random, ...definitions },
  bodies: [secret(text)],
});
const pass = ref("db.pass");
const base64 = (text) => Buffer.from(text).toString("base64");

describe("a password", () => {
  test("is each cluster's own, and is then returned with no read and no change of state", async () => {
    const [one, two] = [valuesCluster(), valuesCluster()];
    const first = await one.run(withText(pass));
    expect(first.generated["db.pass"]).toMatch(/^[a-f\d]{12}$/);
    expect((await two.run(withText(pass))).generated).not.toEqual(first.generated);
    Object.assign(one, { reads: 0, now: one.now + 1e9 });
    expect(await one.run(withText(pass, { "db.pass": { ...random, length: 30 } }))).toEqual(first);
    expect(one.reads).toBe(0);
  });

  test.each([
    [{ shape: "uuid", length: 36 }, /^[a-f\d]{8}-[a-f\d]{4}-4[a-f\d]{3}-[a-f\d]{4}-[a-f\d]{12}$/],
    [{ shape: "base64-bytes", length: 44, padding: 1 }, /^[A-Za-z\d+/]{43}=$/],
    [{ shape: "base64-bytes", length: 32 }, /^[A-Za-z\d+/]{32}$/],
  ])("has its shape: %j", async (shape, pattern) => {
    const { generated } = await valuesCluster().run(withText(pass, { "db.pass": { ...random, ...shape } }));
    expect(generated["db.pass"]).toMatch(pattern);
  });

  const others = {
    "db.other": random,
    "db.encoded": { type: "base64", of: `admin:${pass}` },
    "db.escaped": { type: "escaped", of: pass },
    "db.yaml": { type: "yaml", of: pass },
    "db.url": { type: "text", of: `pg://${ref("user")}:${pass}@db` },
  };
  test.each([
    ["the whole field", pass, "Any Thing\n!", "Any Thing\n!"],
    ["text", `pg://u:${pass}@db/x`, "pg://u:p@ss:W0rd@db/x", "p@ss:W0rd"],
    ["base64", `Basic ${ref("db.encoded")}`, `Basic ${base64("admin:hunter2")}`, "hunter2"],
    ["text with another parameter value", ref("db.url"), "pg://former:hunter2@db", "hunter2"],
    ["JSON", `{"pass":"${ref("db.escaped")}"}`, String.raw`{"pass":"a\"\u003c"}`, 'a"<'],
    ["YAML in quotes", `pass: ${ref("db.yaml")}\n`, "pass: '*it''s'\n", "*it's"],
    ["two values in a row", `${ref("db.other")}${pass}`, "aaaaaaaaaaaabbb", "bbb"],
    ["a file with other lines", `a=1\npass=${pass}\n`, "a=2\nold_pass=no\npass=hunter2\nb=3\n", "hunter2"],
    ["a file with a line more at its end", `pass=${pass}\n`, "pass=hunter2\nb=3\n", "hunter2"],
    ["a line that ends otherwise", `pg://u:${pass}@new`, "pg://u:abcdefabcdef@old", "abcdefabcdef"],
    [
      "sections in another order",
      `cache:\n  pass: ${ref("db.other")}\ndb:\n  pass: ${pass}\n`,
      "db:\n  pass: right\ncache:\n  pass: wrong\n",
      "right",
    ],
  ])("is taken from %s", async (_title, template, live, expected) => {
    const { generated } = await valuesCluster([secret(live)]).run(withText(template, others), {
      parameters: { user: "u" },
    });
    expect(generated["db.pass"]).toBe(expected);
  });

  test("is taken from lists in another order", async () => {
    const pod = (containers) => object("Pod", "web", { spec: { containers } });
    const side = { name: "side", args: ["--pass=wrong"], env: [{ name: "B", value: "wrong" }] };
    const web = (args, env) => ({ name: "web", args, env });
    const a = { name: "A", value: "wrong" };
    const live = pod([side, web(["--pass=one", "-v"], [{ name: "B", value: "two" }, a])]);
    const bodies = [pod([web(["-v", `--pass=${pass}`], [a, { name: "B", value: ref("db.other") }]), side])];
    const { generated } = await valuesCluster([live]).run({
      definitions: { "db.pass": random, "db.other": random },
      bodies,
    });
    expect(generated).toEqual({ "db.pass": "one", "db.other": "two" });
  });

  test("is not replaced if it cannot be read, and the error does not show it", async () => {
    const error = await valuesCluster([secret("secret: hunter2")])
      .run(withText(`pass=${pass}`))
      .catch(String);
    expect(error).toContain("Secret shop/db may hold a password at stringData.conf");
    expect(error).not.toContain("hunter2");
  });

  test("is made for a key that the Secret lacks, or for a new line of text that Keelson wrote", async () => {
    const cluster = valuesCluster([object("Secret", "db", { stringData: { unrelated: "x" } })]);
    const before = await cluster.run(withText(`pass=${pass}\n`));
    const after = await cluster.run(withText(`pass=${pass}\nother=${ref("db.other")}\n`, { "db.other": random }));
    expect(after.generated).toEqual({ ...before.generated, "db.other": expect.stringMatching(/^\w{12}$/) });
  });

  test("is found again under a new name, but not replaced if its line changed too", async () => {
    const cluster = valuesCluster();
    const { generated } = await cluster.run(withText(`pass=${pass}`));
    const renamed = (text) => ({
      definitions: { "db.renamed": random },
      bodies: [secret(`${text}${ref("db.renamed")}`)],
    });
    await expect(cluster.run(renamed("secret: "))).rejects.toThrow("may hold a password");
    expect((await cluster.run(renamed("pass="))).generated).toEqual({ "db.renamed": generated["db.pass"] });
  });

  test("outlives a release without it, and many unused keys", async () => {
    const cluster = valuesCluster();
    const { generated } = await cluster.run(withText(pass));
    for (let index = 0; index < 400; index++)
      cluster.stored.entries[`key k.${index}`] = { since: cluster.now + 1, value: "k".repeat(3000) };
    cluster.objects.clear();
    await cluster.run({ definitions: {}, bodies: [] });
    expect(JSON.stringify(cluster.stored).length).toBeLessThan(300_000);
    expect((await cluster.run(withText(pass))).generated).toEqual(generated);
  });

  test("outlives a release without it, however many keys that release uses", async () => {
    const cluster = valuesCluster();
    const { generated } = await cluster.run(withText(pass));
    const definitions = {};
    for (let index = 0; index < 200; index++) {
      definitions[`k.${index}`] = { type: "key", algorithm: "rsa", encoding: "pkcs1" };
      cluster.stored.entries[`key k.${index}`] = { since: cluster.now, value: "k".repeat(1700) };
    }
    cluster.objects.clear();
    await cluster.run({ definitions, bodies: [] });
    expect((await cluster.run(withText(pass))).generated).toEqual(generated);
  });
});

describe("a checksum", () => {
  const config = (host) => object("ConfigMap", "web", { data: { host } });
  const workload = (sum) =>
    object("Pod", "web", { spec: { template: { metadata: { annotations: { "checksum/config": sum } } } } });
  const release = (base = "one", objects = ["ConfigMap shop/web"]) => ({
    definitions: { "web.sum": { type: "checksum", base, of: ["domain"], objects } },
    bodies: [config(ref("domain")), workload(ref("web.sum"))],
  });
  const sumOf = async (cluster, parameters, which = release()) =>
    (await cluster.run(which, { parameters })).generated["web.sum"];
  const helms = "a".repeat(64);

  test("changes when, and only when, its base or values do, and cannot be computed without the salt", async () => {
    const cluster = valuesCluster();
    const first = await sumOf(cluster, { domain: "a", other: 1 });
    expect(first).toMatch(/^[a-f\d]{64}$/);
    expect(await sumOf(cluster, { domain: "b" })).not.toBe(first);
    expect(await sumOf(cluster, { domain: "a" }, release("two"))).not.toBe(first);
    expect(await sumOf(cluster, { domain: "a", other: 2 })).toBe(first);
    expect(await sumOf(Object.assign(valuesCluster(), { salt: "other" }), { domain: "a" })).not.toBe(first);
  });

  test.each([[["ConfigMap shop/web"]], [[]]])(
    "is Helm's for as long as what it sums is the same (objects: %j)",
    async (objects) => {
      const which = release("one", objects);
      const cluster = valuesCluster([config("a"), workload(helms)]);
      expect(await sumOf(cluster, { domain: "a" }, which)).toBe(helms);
      expect(await sumOf(cluster, { domain: "b" }, which)).not.toBe(helms);
      expect(await sumOf(cluster, { domain: "a" }, which)).toBe(helms);
      expect(await sumOf(valuesCluster([config("a"), workload(helms)]), { domain: "b" }, which)).not.toBe(helms);
    },
  );
});

test("ten times the values take ten times the work to generate and to fill in", async () => {
  const growth = await growthOfReads(5, (size, counted) => {
    const [definitions, parameters, bodies] = [{}, {}, []];
    for (const name of Array.from({ length: size }, (_, index) => `web${index}`)) {
      parameters[name] = `${name}.example`;
      definitions[`${name}.key`] = { type: "key", algorithm: "ec", encoding: "sec1" };
      definitions[`${name}.sum`] = { type: "checksum", base: "", of: [name], objects: [`Secret shop/${name}`] };
      definitions[`${name}.crt`] = {
        type: "certificate",
        key: `${name}.key`,
        subject: [["CN", name]],
        dnsNames: [ref(name)],
        ipAddresses: [],
        lifetimeSeconds: 86_400,
        isCa: false,
        keyUsages: 1,
        extendedKeyUsages: [],
      };
      bodies.push(object("Secret", name, { stringData: { host: ref(name), crt: ref(`${name}.crt`) } }));
    }
    return valuesCluster().run({ definitions: counted(definitions), bodies }, { parameters: counted(parameters) });
  });
  expect(growth).toBeLessThan(12);
});
