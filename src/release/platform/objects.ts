// The objects of a component, on their way from its source to the release.
import { objectKey, refOf, type KubeObject } from "../../api/object.ts";
import { annotateFromHelm, chartFiles, isUnsupportedHook, unsupportedHookWarning } from "../build/helm.ts";
import type { DeclaredImage } from "../build/images.ts";
import { readObjects, type ParsedFile } from "../format/documents.ts";
import type { Problem } from "../format/release.ts";
import type { Definitions } from "../values/definitions.ts";
import type { ChartCache } from "./chart-cache.ts";
import type { Platform } from "./file.ts";
import { inComponent } from "./problems.ts";
import type { Tools } from "./tools.ts";

/** `line` is 0 for an object of rendered output. `chartFile` is from its `# Source:` comment. */
export type InputObject = { body: KubeObject; file: string; line: number; chartFile?: string };
export type ComponentObject = InputObject & { component: string };

/** One component in one profile. `given` has the names that a chart's values refer to. */
export type Rendered = {
  objects: InputObject[];
  definitions?: Definitions;
  images?: DeclaredImage[];
  given?: string[];
};

export type BuildContext = {
  platform: Platform;
  tools: Tools;
  charts: ChartCache;
  /** Replaces the placeholder for the release's version. */
  setVersion: (text: string) => string;
  warnings: Problem[];
};

export const keyOf = ({ body }: Pick<InputObject, "body">): string => objectKey(refOf(body));

export function problemOf({ component, file, line }: ComponentObject, message: string): Problem {
  return inComponent(component, { file, line, message });
}

export function objectsOf(parsed: ParsedFile, problems: Problem[]): InputObject[] {
  const chartFileAt = chartFiles(parsed);
  const { file } = parsed;
  return readObjects(parsed, problems).map((object) => ({ ...object, file, chartFile: chartFileAt(object.line) }));
}

/** Converts Helm's annotations, and leaves out the hooks that never run. */
export function convertHooks(objects: InputObject[], warn: (warning: Problem) => void): InputObject[] {
  for (const object of objects) {
    if (isUnsupportedHook(object)) warn(unsupportedHookWarning(object.file, object));
    else annotateFromHelm(object, object.chartFile);
  }
  return objects.filter((object) => !isUnsupportedHook(object));
}
