import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { brokenLinks, localLinks, pagesIn } from "../support/markdown.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

test("every link leads to a file, and to a heading that it has", () => {
  expect(brokenLinks(root)).toEqual([]);
});

test("the README links to every page", () => {
  const linked = ["README.md", ...localLinks(join(root, "README.md"))];
  expect(pagesIn(root).filter((page) => !linked.includes(page))).toEqual([]);
});
