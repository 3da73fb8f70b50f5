import { expect, test } from "vitest";
import { parseWith } from "../../../../src/api/validation.ts";
import { parametersSchema, valueProblem } from "../../../../src/release/values/parameters.ts";

test.each([
  [{ type: "integer" }, 1.5, "must be an integer"],
  [{ type: "string" }, 1, "must be a string (in a file, put it in quotes)"],
  [{ type: "boolean" }, "yes", "must be true or false"],
  [{ type: "integer", minimum: 2 }, 1, "must be at least 2"],
  [{ type: "number", maximum: 2 }, 2.5, "must be at most 2"],
  [{ type: "string", enum: ["a", "b"] }, "c", 'must be one of "a", "b"'],
  [{ type: "string", minLength: 2 }, "😀", "must have at least 2 characters"],
  [{ type: "string", pattern: "^a+$" }, "ab", "must match ^a+$"],
  [{ type: "integer", minimum: 2, maximum: 2 }, 2, undefined],
])("%j judges %j", (parameter: any, value, problem) => {
  expect(valueProblem(parameter, value)).toBe(problem);
});

test.each([
  [{ type: "integer", default: 1, minimum: 2 }, "x.default: must be at least 2"],
  [{ type: "string", minimum: 2 }, "x.minimum: is only for numbers"],
  [{ type: "string", secret: true, default: "password" }, "x.default: of a secret parameter can only be empty"],
  [{ type: "string", pattern: "(" }, "x.pattern: this is not a regular expression"],
  [{ type: "integer", enum: [1, "2"] }, "x.enum: must be an integer"],
])("the declaration %j is refused", (x, message) => {
  expect(() => parseWith(parametersSchema, { x }, "parameters")).toThrow(message);
});
