import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const fenced = /^ *```(\w*)\n([^]*?)^ *```$/gm;

export function codeBlocks(page: string, language: string): string[] {
  return [...readFileSync(page, "utf8").matchAll(fenced)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);
}

/** The files that a page shows, each named by a comment on its first line. Blocks with the same name add up. */
export function filesOf(page: string): Map<string, string> {
  const files = new Map<string, string>();
  for (const block of [...codeBlocks(page, "ts"), ...codeBlocks(page, "yaml")]) {
    const [, name] = /^(?:\/\/|#) ([\w./-]+)/.exec(block)!;
    files.set(name, (files.get(name) ?? "") + block);
  }
  return files;
}

/** The manual's pages, by path from the folder of the checkout or package. */
export function pagesIn(root: string): string[] {
  const docs = readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
  return ["README.md", "CONTRIBUTING.md", ...docs.map((name) => `docs/${name}`)];
}

const prose = (page: string) => readFileSync(page, "utf8").replaceAll(fenced, "");

export function localLinks(page: string): string[] {
  return [...prose(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map((link) => link[1]);
}

/** As GitHub names them. */
function anchors(page: string): string[] {
  return [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

export function brokenLinks(root: string): string[] {
  return pagesIn(root).flatMap((name) => {
    const page = join(root, name);
    const broken = localLinks(page).filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(target) || (anchor !== undefined && !anchors(target).includes(anchor));
    });
    return broken.map((link) => `${name}: ${link}`);
  });
}
