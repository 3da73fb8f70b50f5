// Reads what `helm template` printed. Renders are mostly alike, so each distinct document is parsed once.
import { stringAt } from "../../api/json.ts";
import { isKubeObject } from "../../api/object.ts";
import type { YamlValue } from "../../yaml/parse.ts";
import { splitDocuments } from "../../yaml/split.ts";
import { isUnsupportedHook } from "../build/helm.ts";
import { fileParser, type ParsedFile, type SourceObject } from "../format/documents.ts";
import { ReleaseError } from "../format/release.ts";

/** Objects whose text is the same in two renders have one `body`. `source` is the chart's file. */
export type RenderedObject = SourceObject & { text: string; source: string | undefined };
/** `objects` has those of `parsed` that can go into a release. */
export type Output = { parsed: ParsedFile; objects: RenderedObject[] };

/** The reader throws a {@link ReleaseError} for text that is not YAML. */
export function objectReader(file: string): (text: string) => Output {
  const known = new Map<string, ParsedFile["documents"]>();
  return (whole) => {
    const parse = fileParser();
    const output: Output = { parsed: { file, text: whole, documents: [], problems: [] }, objects: [] };
    for (const { text, line: start } of splitDocuments(whole)) {
      if (!known.has(text)) {
        const { documents, problems } = parse(file, Buffer.from(text));
        if (problems.length > 0)
          throw new ReleaseError(problems.map((problem) => ({ ...problem, line: start + (problem.line ?? 1) - 1 })));
        known.set(
          text,
          documents.flatMap(({ value, line }) => itemsOf(value).map((item) => ({ value: item, line }))),
        );
      }
      const source = /^\s*# Source: (.*)/.exec(text)?.[1];
      for (const { value: body, line: offset } of known.get(text) ?? []) {
        const line = start + offset - 1;
        output.parsed.documents.push({ value: body, line });
        if (!isKubeObject(body)) continue;
        // A test's pod often has a random name, and is left out of the release.
        const isHook = stringAt(body, "metadata", "annotations", "helm.sh/hook") !== undefined;
        if (!isHook || !isUnsupportedHook({ body, line })) output.objects.push({ body, line, text, source });
      }
    }
    return output;
  };
}

/** The objects of a `List`, so that messages and the names of generated values name each. */
function itemsOf(value: YamlValue): YamlValue[] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [value];
  const { kind, items } = value;
  return kind === "List" && Array.isArray(items) ? items.flatMap(itemsOf) : [value];
}
