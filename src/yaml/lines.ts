import { load, type LoadOptions, YAMLException } from "js-yaml";
import { YamlError } from "./limits.ts";
import { readingSchema } from "./schema.ts";

type Node = { line: number; value?: unknown; children: Node[] };
export type LineFinder = (path: readonly PropertyKey[]) => number;

/**
 * For one document that people write by hand and that has been parsed before: finds the line of a field, or of its
 * nearest parent. Throws a {@link YamlError} for a repeated key, which would hide the first one.
 */
export function lineFinder(text: string): LineFinder {
  const root: Node = { line: 1, children: [] };
  const open = [root];
  const listener: LoadOptions["listener"] = (event, state) => {
    if (event === "open") return void open.push({ line: 0, children: [] });
    const { children } = open.pop() ?? root;
    const value: unknown = state.result;
    const [first] = children;
    // js-yaml reports a node twice if it first tried to read it as a key.
    const isRepeat = children.length === 1 && first?.value === value;
    open.at(-1)?.children.push(first && isRepeat ? first : { line: first?.line ?? state.line + 1, value, children });
  };
  try {
    load(text, { schema: readingSchema, listener });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (error.reason === "duplicated mapping key") throw new YamlError("a key is repeated", error.mark.line + 1);
  }
  return (path) => {
    let node = root.children.find(({ value }) => value !== null);
    let line = node?.line ?? 1;
    for (const key of path) {
      const children = node?.children ?? [];
      const isList = Array.isArray(node?.value);
      const at = isList ? Number(key) : children.findIndex(({ value }, index) => index % 2 === 0 && value === key);
      if (!children[at]) break;
      line = children[at].line;
      node = children[isList ? at : at + 1];
    }
    return line;
  };
}
