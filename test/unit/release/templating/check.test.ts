import { expect, test } from "vitest";
import { lookupIn } from "../../../../src/desired/values/resolve.ts";
import { checkReferences } from "../../../../src/release/templating/check.ts";
import { fill } from "../../../../src/release/values/references.ts";
import { growthOfReads } from "../../../support/growth.ts";

const parameters = { host: { type: "string" }, port: { type: "integer" }, token: { type: "string", secret: true } };
const definitions = {
  "base64.token": { type: "base64", of: "${keelson.token}" },
  "sum.token": { type: "checksum", base: "", of: ["token"], objects: [] },
  "tls.crt": { type: "certificate", subject: [["CN", "${keelson.token}"]] },
};
const object = (kind, rest) => ({ apiVersion: "v1", kind, ...rest, metadata: { name: "web", ...rest.metadata } });
const check = (body, declarations = { parameters, definitions: { ...definitions } }) =>
  checkReferences([{ component: "site", file: "a.yaml", line: 3, body }], declarations);

test.each([
  ["ConfigMap", { data: { a: "${keelson.typo}" } }, "data.a: ${keelson.typo} is not a parameter"],
  ["ConfigMap", { data: { a: "${keelson.constructor}" } }, "data.a: ${keelson.constructor} is not a parameter"],
  ["ConfigMap", { data: { a: "${keelson.token}" } }, "data.a: the secret parameter token may be used only"],
  ["ConfigMap", { data: { a: "${keelson.base64.token}" } }, "data.a: the secret parameter token"],
  ["ConfigMap", { data: { a: "${keelson.tls.crt}" } }, "data.a: the secret parameter token"],
  ["Secret", { metadata: { labels: { a: "${keelson.token}" } } }, "metadata.labels.a: the secret parameter token"],
  ["Secret", { data: { a: "${keelson.token}" } }, "data.a: token is not in base64, which data needs; use stringData"],
  ["ConfigMap", { binaryData: { a: "${keelson.host}" } }, "binaryData.a: host is not in base64"],
  ["ConfigMap", { data: { "${keelson.host}": "" } }, 'data["${keelson.host}"]: a parameter cannot be used in a key'],
  ["ConfigMap", { metadata: { namespace: "${keelson.host}" } }, "metadata.namespace: host cannot be a part of"],
  [
    "Job",
    { metadata: { annotations: { "keelson.dev/hook": "${keelson.host}" } } },
    "host cannot be used in an annotation",
  ],
])("a %s with %j is refused", (kind, rest, message) => {
  const problems = check(object(kind, rest));
  expect(problems).toEqual([{ file: "a.yaml", line: 3, message: expect.stringContaining(message) }]);
  expect(problems[0].message).toContain(`component site: ${kind} `);
});

test.each([
  ["Secret", { stringData: { a: "${keelson.token}" }, data: { b: "${keelson.base64.token}" } }],
  ["Pod", { metadata: { annotations: { sum: "${keelson.sum.token}" } }, spec: { script: "${HOME} ${keelson}" } }],
])("a %s with %j is accepted", (kind, rest) => {
  expect(check(object(kind, rest))).toEqual([]);
});

test("a number becomes text only in fields that must be strings", () => {
  const pod = (port, text) =>
    object("Pod", {
      metadata: { annotations: { port: text } },
      spec: { containers: [{ args: [text], env: [{ name: "A", value: text }], ports: [{ containerPort: port }] }] },
    });
  const [body, declarations] = [pod("${keelson.port}", "${keelson.port}"), { parameters, definitions: {} }];
  check(body, declarations);
  expect(fill(body, lookupIn(declarations, { parameters: { port: 80 }, generated: {} }))).toEqual(pod(80, "80"));
});

test("with no parameters, only generated values are filled in", () => {
  const shared = { "a.b": { type: "random" }, "c.d": { type: "base64", of: "${keelson.x}${keelson.a.b}" } };
  // Profiles share a chart's definitions.
  for (const declarations of [1, 2].map(() => ({ parameters: {}, definitions: { ...shared } }))) {
    const body = object("Secret", { stringData: { a: "${keelson.x} ${keelson.a.b}" }, data: { b: "${keelson.c.d}" } });
    expect(check(body, declarations)).toEqual([]);
    expect(fill(body, lookupIn(declarations, { parameters: {}, generated: { "a.b": "pw" } }))).toMatchObject({
      stringData: { a: "${keelson.x} pw" },
      data: { b: btoa("${keelson.x}pw") },
    });
  }
});

test("a release with no values at all is left as it is", () => {
  const [body, declarations] = [
    object("ConfigMap", { data: { a: "${keelson.x}" } }),
    { parameters: {}, definitions: {} },
  ];
  expect(check(body, declarations)).toEqual([]);
  expect([body.data, declarations.definitions]).toEqual([{ a: "${keelson.x}" }, {}]);
});

test("ten times the parameters and references take ten times the work", async () => {
  const growth = await growthOfReads(10, (size, counted) => {
    const names = Array.from({ length: size }, (_, index) => `host${index}`);
    const data = Object.fromEntries(names.map((name) => [name, `\${keelson.${name}}`]));
    const declared = counted(Object.fromEntries(names.map((name) => [name, parameters.host])));
    expect(check(object("ConfigMap", { data }), { parameters: declared, definitions: {} })).toEqual([]);
  });
  expect(growth).toBeLessThan(12);
});
