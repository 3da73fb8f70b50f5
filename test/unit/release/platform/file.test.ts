import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readPlatform } from "../../../../src/release/platform/file.ts";
import { platformJsonSchema } from "../../../../src/release/platform/schema.ts";
import { buildFromPlatform, platformHeader } from "../../../support/platform-file.ts";
import { scratchFolder, writeFiles } from "../../../support/releases.ts";

const web = "components:\n  - name: web\n    runLevel: 10\n";
const read = (content: string | Uint8Array) =>
  readPlatform(join(writeFiles(scratchFolder(), [["keelson.yaml", content]]), "keelson.yaml"));

test.each([
  [`${web}    chart: web\n    value: {}\n`, ":7: component web: value: there is no such field"],
  [web, ":4: component web: needs exactly one of chart, kustomize, manifests, keelson"],
  [`${web}    manifests: web\n    values: { a: 1 }\n`, ":7: component web: values: is only for a chart"],
  [`${web}    chart: web\n    values: [a]\n`, ":7: component web: values: must be a map"],
  [
    `${web}    chart:\n      repo: oci://a\n      name: b\n      version: 1.10\n`,
    ":9: component web: chart.version: must be a string; put it in quotes",
  ],
  [`${web}    chart: { repo: "oci://a", name: b }\n`, ":6: component web: chart.version: is missing"],
  [`${web}    chart: oci://registry.example/web\n`, ":6: component web: chart: give a version"],
  [`${web}    chart: stable/web\n`, ":6: component web: chart: stable/web does not exist"],
  [
    `${web}    chart: { repo: "https://me:secret@a", name: b, version: "1" }\n`,
    ":6: component web: chart: a repository's address cannot hold a login",
  ],
  [
    `${web}    chart: web\n    valuesFiles:\n      - a.yaml\n`,
    ":8: component web: valuesFiles[0]: a.yaml does not exist",
  ],
  [
    `${web}    chart: web\n    patches:\n      - path: a\n      - target: {}\n`,
    ":9: component web: patches[1]: needs either patch or path",
  ],
  [`${web}    chart: web\n    values: {}\n    values: {}\n`, ":8: a key is repeated"],
  [
    `${web}    chart: web\n  - { name: web, runLevel: 5, chart: b }\n`,
    ":7: component web: name: another component has this name",
  ],
  [
    `${web}    chart: web\n    profiles: { egde: {} }\nprofiles: [edge]\n`,
    ":7: component web: profiles.egde: is not in the platform's profiles",
  ],
  [
    `${web}    chart: web\n    profiles: { default: {} }\n`,
    ":7: component web: profiles.default: the default profile needs no name",
  ],
  [
    `${web}    chart: web\nparameters:\n  count: { type: integer, default: x }\n`,
    ":8: parameters.count.default: must be an integer",
  ],
  [`${web}    chart: web\nreadiness:\n  - kind: Unused\n    readyWhen: "1 +"\n`, ":9: readiness[0].readyWhen: "],
  [`${web}    chart: web\n---\nmore: 1\n`, ":8: a platform file holds one document"],
  [`${web}    chart: web\n    enabled: false\n`, ":3: components: none is enabled"],
])("a mistake is named by line, component and field: %j", async (text, message) => {
  await expect(buildFromPlatform(text)).rejects.toThrow(`keelson.yaml${message}`);
});

test("a file with a wrong header is still taken for a platform, and a manifest is not", () => {
  expect(() => read(`kind: platform\n${web}    chart: web\n`)).toThrow(/apiVersion: is missing\n.*:1: kind: /);
  expect(read("apiVersion: example.com/v1\nkind: Platform\nmetadata: { name: a }\ncomponents: [{}]\n")).toBe(undefined);
});

test("a byte order mark, CRLF, UTF-16, anchors and document markers change nothing", () => {
  const text = `${platformHeader}${web}    chart: web\n`;
  const forms = [
    `\uFEFF${text.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\uFEFF${text}`, "utf16le"),
    `---\n${text}---\n`,
    `${platformHeader}components:\n  - <<: &base { name: other, runLevel: 10 }\n    name: web\n    chart: web\n`,
  ];
  for (const form of forms) expect(read(form)!.spec).toEqual(read(text)!.spec);
});

test("the published JSON Schema is current; `keelson init --print-schema` writes it", () => {
  const published = readFileSync(new URL("../../../../schema/platform.schema.json", import.meta.url), "utf8");
  expect(published).toBe(platformJsonSchema());
});
