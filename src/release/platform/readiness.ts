// The platform file's readiness by kind.
import { groupOf } from "../../api/object.ts";
import { expressionKeys, expressionProblem } from "../format/expressions.ts";
import type { Problem } from "../format/release.ts";
import type { FieldPath, Platform } from "./file.ts";
import type { ComponentObject } from "./objects.ts";
import type { PlatformSpec } from "./schema.ts";

type Rule = NonNullable<PlatformSpec["readiness"]>[number] & { field: FieldPath; component?: string };

const annotationOf = [
  ["readyWhen", expressionKeys.ready],
  ["failedWhen", expressionKeys.failed],
] as const;

/** The components' own rules come first, and so win. */
function rulesOf({ spec }: Platform): Rule[] {
  const own = spec.components.flatMap(({ name, readiness = [] }, at) =>
    readiness.map((rule, index) => ({ ...rule, component: name, field: ["components", at, "readiness", index] })),
  );
  return [...own, ...(spec.readiness ?? []).map((rule, index) => ({ ...rule, field: ["readiness", index] }))];
}

function matches(rule: Rule, { component, body }: ComponentObject): boolean {
  const group = groupOf(body);
  return rule.kind === body.kind && (rule.group ?? group) === group && (rule.component ?? component) === component;
}

export function readinessProblems(platform: Platform): Problem[] {
  return rulesOf(platform).flatMap((rule) =>
    annotationOf.flatMap(([name]) => {
      const problem = rule[name] && expressionProblem(rule[name]);
      return problem ? [platform.problemAt([...rule.field, name], problem)] : [];
    }),
  );
}

export function annotateReadiness(platform: Platform, objects: ComponentObject[]): void {
  for (const rule of rulesOf(platform)) {
    for (const { metadata } of objects.filter((object) => matches(rule, object)).map(({ body }) => body)) {
      for (const [name, key] of annotationOf)
        if (rule[name]) metadata.annotations = { [key]: rule[name], ...metadata.annotations };
    }
  }
}

export function unusedReadiness(platform: Platform, objects: ComponentObject[]): Problem[] {
  return rulesOf(platform)
    .filter((rule) => !objects.some((object) => matches(rule, object)))
    .map(({ field }) => platform.problemAt(field, "matches no object"));
}
