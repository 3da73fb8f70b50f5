import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { builtIndexFile, withoutStaleEntries, writeBuiltIndex } from "../../../../src/release/format/built-index.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { bodyOf } from "../../../../src/release/format/release.ts";
import { configMap, crd, releaseFiles } from "../../../support/releases.ts";

const file = "release-manifests/0000_50_shop_maps.yaml";
const maps = (colour: string) => [
  configMap("shop", "first", { colour, text: "a\tb\n---\n\u2028é" }),
  configMap("shop", "second"),
];
const plain = (colour = "red") =>
  releaseFiles({ version: "1.0.0", files: { [file]: maps(colour), "0000_10_crds.yaml": [crd("shop.test", "Cart")] } });
const indexed = () => {
  const files = plain();
  writeBuiltIndex(files);
  return files;
};
const indexIn = (files) => files.get(builtIndexFile).toString();
const asOperator = (files) => parseRelease(files, { image: "", trustsIndex: true });
const colourIn = (release) => bodyOf(release.manifests[1]).data.colour;

/** An index whose entry for `file` is changed, and has the right digest. */
function forged(change: (entry: string) => string) {
  const files = indexed();
  const bytes = files.get(file)!;
  const lines = indexIn(files)
    .split("\n")
    .map((line) => {
      if (!line.startsWith(`"${file}"`)) return line;
      const entry = change(line.split("\t").slice(2).join("\t"));
      const digest = createHash("sha256").update(`${bytes.length}:`).update(bytes).update(entry).digest("hex");
      return `"${file}"\t${digest}\t${entry}`;
    });
  return files.set(builtIndexFile, Buffer.from(lines.join("\n")));
}

test("a release is the same with its index as without, down to its lines and warnings", () => {
  const expected = parseRelease(plain(), { image: "" });
  expect(asOperator(indexed())).toEqual(expected);
  expect(parseRelease(indexed(), { image: "" })).toEqual(expected);
});

test("a file that was edited after the build is parsed", () => {
  expect(colourIn(asOperator(indexed().set(file, plain("blue").get(file)!)))).toBe("blue");
});

test.for<[string, (index: string) => string]>([
  ["edited", (index) => index.replace("red", "blue")],
  ["cut short", (index) => index.slice(0, index.indexOf("red"))],
  ["saved with CRLF", (index) => index.replaceAll("\n", "\r\n")],
  ["empty", () => ""],
  ["without tabs", (index) => index.replaceAll("\t", " ")],
])("an index that is %s changes nothing", ([, change]) => {
  const files = indexed();
  files.set(builtIndexFile, Buffer.from(change(indexIn(files))));
  expect(asOperator(files)).toEqual(parseRelease(plain(), { image: "" }));
});

test("the operator reads the index, so the commands refuse one that says something else", () => {
  const files = forged((entry) => entry.replace("red", "blue"));
  expect(colourIn(asOperator(files))).toBe("blue");
  expect(() => parseRelease(files, { image: "" })).toThrow(/maps.yaml: .*release-index gives other objects/);
});

test("an index in another format is neither used nor checked", () => {
  const files = forged((entry) => entry.replace("red", "blue"));
  files.set(builtIndexFile, Buffer.from(indexIn(files).replace(/index \d+/, "index 999")));
  expect([colourIn(asOperator(files)), colourIn(parseRelease(files, { image: "" }))]).toEqual(["red", "red"]);
});

test("an entry is checked like a file", () => {
  expect(() => asOperator(forged((entry) => entry.replace('"first"', '"a/b"')))).toThrow(/metadata.name cannot/);
  expect(() => asOperator(forged(() => `1\t{"a":${"[".repeat(300)}${"]".repeat(300)}}`))).toThrow(/deeper than 200/);
});

test("the index leaves out what would take a release past its limits", () => {
  const files = plain().set("release-manifests/padding", Buffer.alloc(64 * 2 ** 20 - 1000));
  writeBuiltIndex(files);
  expect(files.has(builtIndexFile)).toBe(false);
});

test("a file with a Secret has no entry, so that encrypting or deleting the file leaves no copy", () => {
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData: { password: "hunter2" } };
  const files = releaseFiles({
    version: "1.0.0",
    files: { [file]: maps("red"), "login.yaml": [...maps("blue"), secret] },
  });
  writeBuiltIndex(files);
  expect(indexIn(files)).toContain("red");
  expect(indexIn(files)).not.toMatch(/hunter2|blue/);
});

test("what is published has no entry for a file that was edited or deleted", () => {
  const [edited, deleted] = [indexed().set(file, plain("blue").get(file)!), indexed()];
  deleted.delete(file);
  for (const files of [edited, deleted]) {
    expect(indexIn(withoutStaleEntries(files))).toContain("carts.shop.test");
    expect(indexIn(withoutStaleEntries(files))).not.toContain('"red"');
  }
  expect(withoutStaleEntries(indexed())).toEqual(indexed());
  expect(withoutStaleEntries(plain())).toEqual(plain());
});
