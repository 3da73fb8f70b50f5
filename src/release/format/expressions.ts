// The annotations that say, in CEL, when an object is ready and when it has failed.
import type { KubeObject } from "../../api/object.ts";
import { fillText } from "../values/references.ts";
import { celProblem } from "./cel.ts";

export const expressionKeys = { ready: "keelson.dev/ready-when", failed: "keelson.dev/failed-when" } as const;

type Annotated = Pick<KubeObject["metadata"], "annotations">;

export function hasExpressions({ annotations }: Annotated): boolean {
  return Object.values(expressionKeys).some((key) => annotations?.[key] !== undefined);
}

/** Why the text cannot be used, in words that follow the name of its field. A reference stands for a value of any type. */
export function expressionProblem(text: string): string | undefined {
  return celProblem(fillText(text, () => "dyn(0)"));
}

/** Without `hasValues`, the release fills in no reference. */
export function expressionProblems({ annotations }: Annotated, hasValues = true): string[] {
  return Object.values(expressionKeys).flatMap((key) => {
    const text = annotations?.[key];
    const problem = text === undefined ? undefined : (hasValues ? expressionProblem : celProblem)(text ?? "");
    return problem ? `${key} ${problem}` : [];
  });
}
