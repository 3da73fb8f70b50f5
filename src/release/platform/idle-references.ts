// Warns of references that no cluster's value would fill in.
import { isKind, kinds } from "../../api/kinds.ts";
import type { Problem } from "../format/release.ts";
import { describePath, scalarsIn } from "../templating/names.ts";
import { parameterName } from "../values/parameters.ts";
import { namesIn, referenceTo, splitReferences } from "../values/references.ts";
import type { RenderedComponent } from "./component.ts";
import type { Platform } from "./file.ts";
import { keyOf, problemOf } from "./objects.ts";

/** With spaces, capitals, other brackets, or no closing one. */
const mistyped = /(?:\$[{(]*|\{\{)\s*\.?keelson\.(?!dev\b)(\w+)/i;

function* textProblems(text: string, hasParameters: boolean): Generator<string> {
  for (const [index, part] of splitReferences(text).entries()) {
    const meant = index % 2 === 0 ? mistyped.exec(part)?.[1] : undefined;
    if (meant && hasParameters) yield `this stays as it is; a reference is written ${referenceTo(meant)}`;
    if (index % 2 === 1 && !hasParameters && parameterName.test(part))
      yield `${referenceTo(part)} stays as it is, since the platform file declares no parameters`;
  }
}

export function idleReferences(platform: Platform, { spec, field, byProfile }: RenderedComponent): Problem[] {
  const hasParameters = Object.keys(platform.spec.parameters ?? {}).length > 0;
  const renders = [...new Set(byProfile.values())];
  const warnings: Problem[] = [];
  const unused = new Set(hasParameters ? renders.flatMap(({ given = [] }) => given) : []);
  for (const name of namesIn(JSON.stringify(renders.map(({ definitions }) => definitions)))) unused.delete(name);
  for (const object of renders.flatMap(({ objects }) => objects)) {
    // A CRD is slow to walk, and seldom names Keelson.
    if (isKind(object.body, kinds.crd) && !/keelson\.(?!dev\/)/i.test(JSON.stringify(object.body))) continue;
    for (const { path, text } of scalarsIn(object.body)) {
      for (const name of namesIn(text)) unused.delete(name);
      for (const problem of textProblems(text, hasParameters))
        warnings.push(
          problemOf({ ...object, component: spec.name }, `${keyOf(object)}: ${describePath(path)}: ${problem}`),
        );
    }
  }
  for (const name of unused) {
    const message = `the parameter ${name} changes nothing that the chart renders; is its key misspelt, or its feature off?`;
    warnings.push(platform.problemAt([...field, "values"], message));
  }
  return warnings;
}
