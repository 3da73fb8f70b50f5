// The values that a release asks of each cluster.
import * as z from "zod";

const valueSchema = z.union([z.string(), z.number(), z.boolean()]);
export type ParameterValue = z.infer<typeof valueSchema>;

export const parameterName = /^[A-Za-z][A-Za-z\d_]*$/;

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text, "u"));
  } catch {
    return false;
  }
}

const fieldsSchema = z.strictObject({
  type: z.enum(["string", "integer", "number", "boolean"]),
  description: z.string().optional(),
  default: valueSchema.optional().describe("Without a default, every cluster must give a value."),
  secret: z.boolean().optional().describe("The value may be used only in a Secret, and is never shown."),
  enum: z.array(valueSchema).min(1).optional().describe("The allowed values."),
  minimum: z.number().optional(),
  maximum: z.number().optional(),
  minLength: z.int().min(0).optional(),
  maxLength: z.int().min(0).optional(),
  pattern: z.string().refine(isPattern, "this is not a regular expression").optional(),
});

export type Parameter = z.infer<typeof fieldsSchema>;

const typeNames = {
  string: "a string (in a file, put it in quotes)",
  integer: "an integer",
  number: "a number",
  boolean: "true or false",
};

/** Why `value` is not allowed, as in "must be at least 2". It never quotes the value, which may be secret. */
export function valueProblem(parameter: Parameter, value: ParameterValue): string | undefined {
  const { type, enum: allowed, minimum = -Infinity, maximum = Infinity, minLength = 0, maxLength, pattern } = parameter;
  if (type === "integer" ? !Number.isSafeInteger(value) : typeof value !== type) return `must be ${typeNames[type]}`;
  if (allowed && !allowed.includes(value))
    return `must be one of ${allowed.map((one) => JSON.stringify(one)).join(", ")}`;
  if (typeof value === "number" && value < minimum) return `must be at least ${minimum}`;
  if (typeof value === "number" && value > maximum) return `must be at most ${maximum}`;
  if (typeof value !== "string") return undefined;
  const { length } = Array.from(value);
  if (length < minLength) return `must have at least ${minLength} characters`;
  if (length > (maxLength ?? Infinity)) return `must have at most ${maxLength} characters`;
  return pattern && !new RegExp(pattern, "u").test(value) ? `must match ${pattern}` : undefined;
}

export const parameterSchema = fieldsSchema.superRefine((parameter, context) => {
  const report = (field: string, message: string | undefined | false): void => {
    if (message) context.addIssue({ code: "custom", path: [field], message });
  };
  const { type, secret, minimum = -Infinity, maximum = Infinity, minLength = 0, maxLength = Infinity } = parameter;
  const isNumeric = type === "integer" || type === "number";
  for (const field of ["minimum", "maximum"]) report(field, field in parameter && !isNumeric && "is only for numbers");
  for (const field of ["minLength", "maxLength", "pattern"])
    report(field, field in parameter && type !== "string" && "is only for strings");
  report("minimum", minimum > maximum && "is above the maximum");
  report("minLength", minLength > maxLength && "is above maxLength");
  report("secret", secret && type !== "string" && "is only for strings");
  // Anyone who can read the release can read these.
  report("default", secret && Boolean(parameter.default) && "of a secret parameter can only be empty");
  report("enum", secret && parameter.enum && "would give the secret away");
  if (!isPattern(parameter.pattern ?? "")) return;
  if (parameter.default !== undefined) report("default", valueProblem(parameter, parameter.default));
  const problems = parameter.enum?.map((value) => valueProblem({ ...parameter, enum: undefined }, value));
  for (const problem of new Set(problems)) report("enum", problem);
});

export const parametersSchema = z.record(
  z.string().regex(parameterName, "a name has letters, digits and underscores, and starts with a letter"),
  parameterSchema,
);
export type Parameters = z.infer<typeof parametersSchema>;

/** A value from text, such as a command's argument. Text that does not fit the type stays text, for `valueProblem` to refuse. */
export function valueFromText({ type }: Parameter, text: string): ParameterValue {
  if (type === "boolean") return text === "true" ? true : text === "false" ? false : text;
  return type !== "string" && /^[+-]?\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}
