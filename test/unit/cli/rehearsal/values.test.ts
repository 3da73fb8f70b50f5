import { expect, test } from "vitest";
import { completeValues } from "../../../../src/cli/rehearsal/values.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { releaseFiles } from "../../../support/releases.ts";

test.for([
  [{ type: "string" }, "rehearsal"],
  [{ type: "string", enum: ["a", "b"] }, "a"],
  [{ type: "string", minLength: 12 }, "rehearsal.example"],
  [{ type: "string", minLength: 12, maxLength: 12 }, "192.0.2.0/24"],
  [{ type: "string", maxLength: 4, pattern: "^[a-z]+$" }, "rehe"],
  [{ type: "string", pattern: "^[\\d.]+$" }, "192.0.2.1"],
  [{ type: "integer", minimum: 2.5 }, 3],
  [{ type: "integer", maximum: -2 }, -2],
  [{ type: "number", minimum: 0.2, maximum: 0.4 }, 0.2],
  [{ type: "boolean" }, false],
] as [any, unknown][])("a required %j gets %j", ([parameter, value]) => {
  expect(completeValues({ it: parameter }, {})).toEqual({
    values: { it: value },
    madeUp: new Map([["it", String(value)]]),
  });
});

test("only what is neither given nor has a default is made up, and a Secret of another cluster gives nothing", () => {
  const parameters: any = {
    given: { type: "integer" },
    usual: { type: "integer", default: 2 },
    token: { type: "string", secret: true },
  };
  const token = { secretKeyRef: { namespace: "a", name: "b", key: "c" } };
  expect(completeValues(parameters, { given: 7, token }).values).toEqual({ given: 7, token: "rehearsal" });
});

test("it asks for a value that it cannot make up, and for one that is invalid", () => {
  const parameters: any = { id: { type: "string", pattern: "^x{3}$" }, size: { type: "integer", minimum: 2 } };
  expect(() => completeValues(parameters, { size: 1 })).toThrow(
    "id has no value; size must be at least 2. Give values with --set",
  );
});

test.for([
  [{ resources: { requests: { storage: "${keelson.it}" } } }, "1Gi"],
  [{ resources: { limits: { memory: "${keelson.it}Mi" } } }, "1"],
  [{ service: { caBundle: "${keelson.it}" } }, "cmVoZWFyc2Fs"],
  [{ storageClassName: "${keelson.it}", resources: { requests: { storage: "${keelson.other}" } } }, "rehearsal"],
] as const)("a string that is used in %j gets %j", ([spec, value]) => {
  const files = { "a.yaml": [{ apiVersion: "a.example/v1", kind: "Thing", metadata: { name: "a" }, spec }] };
  const { manifests } = parseRelease(releaseFiles({ version: "1.0.0", files }), { image: "" });
  expect(completeValues({ it: { type: "string" } }, {}, manifests).values).toEqual({ it: value });
});
