import { expect, test } from "vitest";
import { parseImageReference } from "../../../../src/release/registry/reference.ts";
import { tlsPolicy } from "../../../../src/release/registry/tls.ts";

const image = parseImageReference("r.example/team/release");

test.each([
  ["r.example", "https://r.example", true],
  ["r.example", "http://r.example", true],
  ["R.example:443", "https://r.example", true],
  ["r.example", "https://r.example:5000", false],
  ["r.example:5000", "https://r.example", false],
  ["r.example", "https://auth.r.example", false],
  ["r.example/team", "https://r.example", true],
  ["r.example/te", "https://r.example", false],
  ["other.example/team", "https://other.example", false],
  ["*.example", "https://a.b.example:5000", true],
  ["*.r.example", "https://r.example", false],
  ["*.r.example", "https://car.example", false],
  ["", "https://r.example", false],
])("the insecure registry %j covers %s: %s", (scope, url, expected) => {
  const { forHost, allowsPlainHttp } = tlsPolicy(image, { insecureRegistries: [scope] });
  expect([forHost(new URL(url)).insecure, allowsPlainHttp(new URL(url))]).toEqual([expected, expected]);
});

test("a host's CA is for its port alone", () => {
  const hostCas = new Map(Object.entries({ "r.example": "default", "r.example:5000": "high" }));
  const casOf = (host: string) => tlsPolicy(image, { hostCas }).forHost(new URL(`https://${host}`)).ca;
  expect(["r.example", "r.example:5000", "r.example:1"].map(casOf)).toEqual(["default", "high", ""]);
});
