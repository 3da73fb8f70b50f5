// What the build finds in the output of the real helm.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { hasShortRandomText } from "../../src/release/templating/short-random.ts";
import { scratchFolder, writeFiles } from "../support/releases.ts";
import { analyse, base64, refusal } from "../support/templating.ts";

/** A chart with one Secret, whose `stringData` has these fields. */
function chart(fields: Record<string, string>, { start = "", schema = {} } = {}) {
  const lines = Object.entries(fields).map(([key, pipeline]) => `  ${key}: {{ ${pipeline} | quote }}`);
  const template = [start, "apiVersion: v1", "kind: Secret", "metadata: { name: web }", "stringData:", ...lines];
  const folder = writeFiles(scratchFolder(), [
    ["Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"],
    ["values.schema.json", JSON.stringify({ properties: schema })],
    ["templates/secret.yaml", template.join("\n")],
  ]);
  async function render(values, TZ) {
    const args = ["template", "web", folder, "--values=-"];
    const running = promisify(execFile)("helm", args, { env: { ...process.env, TZ } });
    running.child.stdin?.end(JSON.stringify(values));
    return (await running).stdout;
  }
  return Object.assign(render, { folder });
}

const text = { type: "string" };
const ecKey = '(genPrivateKey "ecdsa")';

describe.concurrent("with the real helm", () => {
  test("stand-ins follow the chart's schema", async () => {
    const schema = { zone: { pattern: "^z-\\d{3}$" }, port: { minimum: 50_000 }, tier: { enum: ["gold", "iron"] } };
    const render = chart({ all: 'printf "%v %v %v" .Values.zone .Values.port .Values.tier' }, { schema });
    const { objects } = await analyse(render, { zone: text, port: { type: "integer" }, tier: text });
    expect(objects[0].stringData).toEqual({ all: "${keelson.zone} ${keelson.port} ${keelson.tier}" });
  });

  test("a value in a file is quoted as toYaml and toJson would", async () => {
    const render = chart({ yaml: "toYaml .Values", json: "toJson .Values", encoded: "b64enc .Values.x" });
    const { filled } = await analyse(render, { x: text });
    const x = 'a: "b"';
    expect(filled({ x })[0].stringData).toEqual({
      yaml: `x: ${JSON.stringify(x)}`,
      json: JSON.stringify({ x }),
      encoded: base64(x),
    });
  });

  test("each of Helm's kinds of random text is known", async () => {
    const render = chart({
      a: "randAlphaNum 10",
      b: "randAscii 12",
      c: "randNumeric 6",
      d: "uuidv4",
      e: "randBytes 32",
    });
    const { ofType } = await analyse(render);
    const found = ofType("random").map(([name, { length, alphabet, shape }]) => [
      name.split(".")[3],
      [length, shape ?? alphabet.length],
    ]);
    expect(Object.fromEntries(found)).toEqual({
      a: [10, 62],
      b: [12, 95],
      c: [6, 10],
      d: [36, "uuid"],
      e: [44, "base64-bytes"],
    });
    expect([
      await hasShortRandomText(render.folder),
      await hasShortRandomText(chart({ a: "randAlpha 10" }).folder),
    ]).toEqual([true, false]);
  });

  test("certificates keep their names, lifetimes and chain", async () => {
    const start = `{{- $ca := genCAWithKey "root" 30 ${ecKey} }}
      {{- $leaf := genSignedCertWithKey .Values.host (list "127.0.0.1") (list "a" (print "www." .Values.host)) 7 $ca ${ecKey} }}`;
    const render = chart(
      { ca: "trim $ca.Cert", crt: "b64enc $leaf.Cert", key: "$leaf.Key", chain: "print $leaf.Cert $ca.Cert" },
      { start },
    );
    const { ofType, definitions, filled } = await analyse(render, { host: { ...text, enum: ["one", "two"] } });
    const [[caName, ca], [leafName, leaf]] = ofType("certificate");
    expect(ca).toMatchObject({ subject: [["CN", "root"]], isCa: true, lifetimeSeconds: 30 * 86_400 });
    expect(leaf).toMatchObject({
      issuer: caName,
      subject: [["CN", "${keelson.host}"]],
      dnsNames: ["a", "www.${keelson.host}"],
      ipAddresses: ["127.0.0.1"],
      isCa: false,
      lifetimeSeconds: 7 * 86_400,
    });
    const key = { type: "key", algorithm: "ec", curve: "P-256", encoding: "sec1" };
    expect([definitions[ca.key], definitions[leaf.key]]).toEqual([key, key]);
    expect(filled({}, { [caName]: "CA\n", [leafName]: "LEAF\n", [leaf.key]: "KEY\n" })[0].stringData).toEqual({
      ca: "CA",
      crt: base64("LEAF\n"),
      key: "KEY\n",
      chain: "LEAF\nCA\n",
    });
  });

  test("a CA that is in no object is made too, and a certificate may sign itself", async () => {
    const signed = (name) => `(genSignedCertWithKey "${name}" nil nil 7 $ca (genPrivateKey "ed25519")).Cert`;
    const fields = { a: signed("a"), b: signed("b"), own: `(genSelfSignedCertWithKey "own" nil nil 7 ${ecKey}).Cert` };
    const { ofType, definitions } = await analyse(chart(fields, { start: '{{- $ca := genCA "root" 30 }}' }));
    const issuers = ofType("certificate").map(([, { subject, issuer }]) => [
      subject[0][1],
      definitions[issuer]?.subject[0][1] ?? "itself",
    ]);
    expect(issuers).toEqual([
      ["root", "itself"],
      ["a", "root"],
      ["b", "root"],
      ["own", "itself"],
    ]);
  });

  test("a new certificate from a CA that the chart was given is refused", async () => {
    const made = chart(
      { cert: "b64enc $ca.Cert", key: "b64enc $ca.Key" },
      { start: `{{- $ca := genCAWithKey "ours" 30 ${ecKey} }}` },
    );
    const [, cert, key] = /cert: (.*)\n.*key: (.*)/.exec(await made({}, "UTC")) ?? [];
    const render = chart({
      crt: `(genSignedCertWithKey "a" nil nil 7 (buildCustomCert ${cert} ${key}) ${ecKey}).Cert`,
    });
    expect(await refusal(render)).toContain(
      "stringData.crt: is a new certificate for a key, or from a CA, that the chart was given",
    );
  });

  test("a salted hash and a local date are refused", async () => {
    const message = await refusal(chart({ users: 'htpasswd "me" "secret"', day: 'now | date "Jan 2"' }));
    expect(message).toContain("stringData.users: differs between two renders");
    expect(message).toContain("stringData.day: differs between two renders");
  });
});
