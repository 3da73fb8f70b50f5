import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import * as z from "zod";
import { readManifests } from "../../../../src/sandbox/testing/manifests.ts";
import { crdFor, defineKind } from "../../../../src/sdk/index.ts";
import { toYaml } from "../../../../src/yaml/parse.ts";
import { configMap, scratchFolder, writeFiles } from "../../../support/releases.ts";

const kind = (name: string) => defineKind({ group: "example.com", kind: name, plural: name, spec: z.object({}) });
const crd = (name: string) => JSON.parse(JSON.stringify(crdFor(kind(name))));
const names = (sources, only?) => readManifests(sources, only).map(({ metadata }) => metadata.name.split(".")[0]);

function folderWith(files: Record<string, string>): string {
  const folder = scratchFolder();
  writeFiles(folder, Object.entries(files));
  return folder;
}

test("CRDs are taken from objects, kinds, files and folders, and all else there is skipped", () => {
  const folder = folderWith({
    "1.yaml": `\uFEFF${toYaml(configMap("shop", "skipped"))}---\n${toYaml(crd("a"))}`.replaceAll("\n", "\r\n"),
    "2.JSON": JSON.stringify({ apiVersion: "v1", kind: "List", items: [crd("b"), configMap("shop", "skipped")] }),
    "kustomization.yaml": "resources: [1.yaml]\n",
    "README.md": "# CRDs: all of them: here\n",
    "patches/3.yaml": toYaml(crd("nested")),
  });
  const sources = [folder, pathToFileURL(join(folder, "2.JSON")), kind("c"), crd("d")];
  expect(names(sources, "CRDs")).toEqual(["a", "b", "b", "c", "d"]);
  expect(names([join(folder, "1.yaml")])).toEqual(["skipped", "a"]);
});

test("a source that gives no CRD is an error", () => {
  const folder = folderWith({ "other/map.yaml": toYaml(configMap("shop", "map")), "bad.yaml": "a: b\nc: d: e\n" });
  expect(() => names([join(folder, "other")], "CRDs")).toThrow(/other has no CRDs .*subfolders are not read/);
  expect(() => names([folder], "CRDs")).toThrow(/bad.yaml:2: /);
  expect(() => names(folder, "CRDs")).toThrow("give a list");
  for (const source of [configMap("shop", "map"), { ...kind("spread"), metadata: { name: "object" } }, undefined])
    expect(() => names([crd("a"), source], "CRDs")).toThrow("item 2 is not a CRD");
});
