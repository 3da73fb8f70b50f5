import { expect, test } from "vitest";
import { ApiError } from "../../../src/kube/errors.ts";
import { errorText } from "../../../src/sdk/error-text.ts";
import { explainError } from "../../../src/sdk/permissions.ts";

const caused = (message, cause) => new Error(message, { cause });
const circle = new Error("first");
circle.cause = caused("second", circle);
const refused = new AggregateError([new Error("refused on IPv6"), new Error("refused on IPv4")]);
const headers = { authorization: "Bearer hunter2" };
const unreadable = {
  get message() {
    throw new Error("unreadable");
  },
};

test.each([
  ["a string", "no quota", "no quota"],
  ["an empty string", "", "an error with no message"],
  ["null", null, "null was thrown"],
  ["undefined", undefined, "undefined was thrown"],
  ["an array", [headers], "an array was thrown"],
  ["an object with no prototype", Object.create(null), "an object with no message was thrown"],
  ["an object that cannot be read", unreadable, "an object with no message was thrown; its fields are message"],
  ["another library's error", { message: "denied", statusCode: 403, config: { headers } }, "denied (statusCode 403)"],
  ["a response's body", { error: "no quota", code: "E_QUOTA" }, "no quota (code E_QUOTA)"],
  ["a body with a nested error", { error: { message: "no quota", headers } }, "no quota"],
  ["a Secret", { kind: "Secret", data: headers }, "an object with no message was thrown; its fields are kind, data"],
  ["an error with only a code", Object.assign(new TypeError(), { code: 7 }), "TypeError with no message (code 7)"],
  [
    "a chain of causes",
    caused("cannot import", caused("fetch failed", "timeout")),
    "cannot import: fetch failed: timeout",
  ],
  [
    "a cause that is quoted",
    caused("cannot import: fetch failed", caused("fetch failed", "timeout")),
    "cannot import: fetch failed: timeout",
  ],
  ["a circle of causes", circle, "first: second"],
  ["an AggregateError", caused("fetch failed", refused), "fetch failed: refused on IPv6; refused on IPv4"],
  ["a URL with a password", new Error("cannot use http://me:hunter2@db/x"), "cannot use http://***@db/x"],
])("the text of %s", (_title, thrown, expected) => {
  expect(errorText(thrown)).toBe(expected);
});

test.each(["hunter2", `{"a long enough name": hunter2, "and a long enough rest": 1}`])(
  "a cause does not quote the JSON %s",
  async (text) => {
    const cause = await Promise.resolve(text)
      .then(JSON.parse)
      .catch((error) => error);
    expect(errorText(caused("bad login", cause))).toBe("bad login: the text is not valid JSON");
  },
);

test("a denial that is a cause gets the rule to add, once", () => {
  const denial = new ApiError(403, 'User "web" cannot get resource "pods" in API group ""');
  const explained = explainError(denial);
  expect(explained).toContain("verbs: [get]");
  expect(explainError(caused("no pod", denial))).toBe(`no pod: ${explained}`);
  expect(explainError(caused(explained, denial))).toBe(explained);
});
