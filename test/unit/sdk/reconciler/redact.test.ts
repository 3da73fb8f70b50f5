import { expect, test } from "vitest";
import { ApiError } from "../../../../src/kube/errors.ts";
import { errorChain } from "../../../../src/sdk/error-text.ts";
import { redacted } from "../../../../src/sdk/reconciler/redact.ts";

test("a Secret's value is removed as text, in base64 and in a URL, but a short one is not", () => {
  const password = "p@ss word";
  const data = { password: btoa(password), port: btoa("5432") };
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, data };
  const cause = new Error(`${btoa(password)} ${encodeURIComponent(password)} 5432`);
  const safe = redacted(new Error(password, { cause }), [secret]);
  expect(errorChain(safe).map(({ message }) => message)).toEqual(["[redacted]: [redacted] [redacted] 5432"]);
});

test.for(["hunter2", "db://user:password@host?token=hunter2"])("the server's quotation of %s is removed", (value) => {
  const causes = [{ field: "spec.url", reason: "FieldValueInvalid", message: `Invalid value: "${value}": too long` }];
  const cause = new ApiError(422, `Pod "a" is invalid: spec.url: ${causes[0].message}`, { causes });
  expect(redacted(new Error("cannot apply", { cause })).message).toBe(
    'cannot apply: Pod "a" is invalid: spec.url: Invalid value: too long',
  );
});

test("an outage keeps what its backoff depends on", () => {
  const cause = new ApiError(429, "busy", { retryAfterMs: 2_000 });
  expect(redacted(new Error("cannot apply", { cause }))).toMatchObject({ code: 429, retryAfterMs: 2_000 });
});
