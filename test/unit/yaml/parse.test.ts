import fc from "fast-check";
import { expect, test } from "vitest";
import { parseYamlDocuments, readYamlDocuments, toYaml } from "../../../src/yaml/parse.ts";
import { YamlError } from "../../../src/yaml/limits.ts";
import { trickyObject } from "../../support/yaml-samples.ts";

const values = (text: string) => parseYamlDocuments(text).map(({ value }) => value);

test("the last of two equal keys wins", () => {
  expect(values("a: 1\na: 2")).toEqual([{ a: 2 }]);
});

test("a quoted string may continue without indentation", () => {
  expect(values("quote: 'one\ntwo'")).toEqual([{ quote: "one two" }]);
});

test("a block scalar at the end of a file keeps its newline", () => {
  expect(values("last: |\n  text")).toEqual([{ last: "text\n" }]);
});

test("each document that is not empty has the line where its content starts", () => {
  const text =
    '# title\n---\n\na: 1\n--- # empty\n# nothing\n---\n\uFEFFb: |\n  ---\n...\n---\n{"c": "}{"}\n{"d": 1}\n---';
  expect(parseYamlDocuments(text)).toEqual([
    { value: { a: 1 }, line: 4 },
    { value: { b: "---\n" }, line: 8 },
    { value: { c: "}{" }, line: 12 },
    { value: { d: 1 }, line: 13 },
  ]);
});

test("a broken document hides neither the others nor their errors", () => {
  const { documents, errors } = readYamlDocuments("a: 1\n b: 2\n---\nok: 1\n---\nc:\n\td: 1\n");
  expect(documents).toEqual([{ value: { ok: 1 }, line: 4 }]);
  expect(errors.map(({ line }) => line)).toEqual([2, 7]);
});

test.each([
  "*hunter2",
  "!hunter2 x",
  "!hunter2!a x",
  "!!int hunter2",
  '"hunter2',
  "[hunter2",
  "hunter2: a: b",
  "{{ hunter2 }}",
])("the error for %s has a line and does not quote the text", (value) => {
  const [error] = readYamlDocuments(`kind: Secret\npassword: ${value}\n`).errors;
  expect(error?.message).toMatch(/^line \d: /);
  expect(error?.stack).not.toContain("hunter2");
});

test.each([
  ["a separator with two hyphens", "a: 1\n--\nb: 2", /line \d: .* --- mistyped/],
  ["an indented separator", "a:\n  b: 1\n  ---\nb: 2", /line \d: .* --- mistyped/],
  ["a value that is only !", "x: 1\na: !\nb: 2", /line 2: quote a value that starts with !/],
  ["a code fence", "```yaml\na: 1\n```", /line 1: a Markdown code fence/],
  ["a no-break space after a key", "a: 1\nb:\u00A02\nc: 3", /line 2: .* no-break space/],
  ["indenting with no-break spaces", "a:\n\u00A0\u00A0b: 2", /no-break spaces/],
  ["a comment in JSON", '// note\n{\n  "a": 1\n}', /line \d: /],
  ["a merge conflict", "a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> main", /line 2: a merge conflict/],
  ["a colon that is text to kubectl alone", "a: 1\nb: [x:, y]", /line 2: .* ends with a colon/],
  ...["&Xk3!p9$z", "&pass:word", "[&a.b c]"].map(
    (value) => [`the anchor in ${value}`, `x: 1\na: ${value}`, /line 2: an anchor's name .* starts with &/] as const,
  ),
  ...["{{- if .on }}\nb: 1\n{{- end }}", "b: {{ .c }}:{{ .d }}", "b: {{ .c }}", "b: [{{ .c }}]"].map(
    (text) => [`the template ${JSON.stringify(text)}`, `a: '{{ x }}'\n${text}`, /line 2: a \{\{ template/] as const,
  ),
  ["an unquoted IPv6 address in a list", "hosts: [::]", /ends with a colon/],
  ["a template under a finished value", 'a: "b"\n  {{- end }}', /line 2: /],
  ["UTF-16 with no byte order mark", Buffer.from("a: 1\n", "utf16le").toString(), /line 1: .*save it as UTF-8/],
  ["infinity", "a: .inf", /infinite/],
  ["content after the end of a document", "a: 1\n...\nb: 2", /must start with ---/],
])("%s is refused", (_name, text, message) => {
  expect(() => parseYamlDocuments(text)).toThrow(message);
});

test("a line separator in the middle of a word is text", () => {
  expect(values('a: "b\u2028c"\nd: 1')).toEqual([{ a: "b\u2028c", d: 1 }]);
});

test("a byte order mark after a comment is no part of the key", () => {
  expect(values("# licence\n\uFEFFa: 1\n")).toEqual([{ a: 1 }]);
});

test("any text gives documents or a YamlError", () => {
  const tags = ["!!binary ", "!!int\n 1", "!!null\n 1", "!!map\n 1"];
  const unit = fc.constantFrom(..."a:-{}[]\"'|>&*!#%?, \n\t\\".split(""), "---\n", "<<: ", "__proto__", ...tags);
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 30 }), (text) =>
      readYamlDocuments(text).errors.every((error) => error instanceof YamlError && error.line >= 1),
    ),
    { numRuns: 2000 },
  );
});

test("what is written reads back the same", () => {
  fc.assert(
    fc.property(trickyObject, (value) => {
      expect(values(toYaml(value))).toEqual([value]);
    }),
    { numRuns: 500 },
  );
  expect(values(toYaml({ "<<": { a: 1 }, gone: undefined }))).toEqual([{ "<<": { a: 1 } }]);
});

test("an unquoted reference between braces is named as the cause", () => {
  expect(() => parseYamlDocuments("a: 1\nvalues: { host: ${keelson.domain} }\n")).toThrow(
    "a value with ${…} needs quotes",
  );
});
