import fc from "fast-check";

/** Plain scalars, and what kubectl reads in each. */
export const scalars: [string, unknown][] = [
  ...["yes", "on", "y", "Y", "True", "ON"].map((text): [string, unknown] => [text, true]),
  ...["no", "off", "n", "N", "FALSE"].map((text): [string, unknown] => [text, false]),
  ...["~", "null", "Null", ""].map((text): [string, unknown] => [text, null]),
  ...Object.entries({ "0644": 420, "0o644": 420, "0x1F": 31, "0b11": 3, "-0x10": -16, "089": 89, "1_000": 1000 }),
  ...Object.entries({ "1e3": 1000, "+1": 1, ".5": 0.5, "1.": 1, "1.10": 1.1, "-1.5E-1": -0.15, "0": 0 }),
  ...Object.entries({ ".1_1": 0.11, ".1e1_0": 1e9, "0b-11": -3, "0b+1": 1 }),
  ...[
    "._1",
    ".1__1",
    "-0b-1",
    "2001-01-02",
    "2001-01-02T03:04:05Z",
    "1:30",
    "=",
    "1.2.3",
    "12345e678",
    "0x",
    "yEs",
    "_1",
    "500m",
    "1e",
    "+",
  ].map((text): [string, unknown] => [text, text]),
];

const tricky = fc.constantFrom(
  ...scalars.map(([text]) => text),
  "<<",
  "---",
  "a\n---\nb",
  " a\n",
  "a\n\n",
  "# a",
  "\u0085",
  "\u2028",
  "\ufeff",
  "a\r\nb",
  ".inf",
);
const text = fc.oneof(
  tricky,
  fc.string(),
  fc.string({ unit: "binary", maxLength: 6 }),
  fc.string({ unit: fc.constantFrom(..."01._-+exo: \n\t#".split("")) }),
);
const key = text.filter((name) => name !== "<<");

/** JSON objects full of strings that YAML could mistake for something else. */
export const trickyObject = fc.letrec((tie) => ({
  object: fc.dictionary(key, tie("value"), { maxKeys: 5, noNullPrototype: true }),
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.integer(),
    fc.constantFrom(0.5, 1e-7, true, null),
    fc.array(tie("value"), { maxLength: 4 }),
    tie("object"),
  ),
})).object;
