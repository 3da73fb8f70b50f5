// A component that is a Helm chart.
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { JsonObject } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { toYaml } from "../../yaml/parse.ts";
import { splitDocuments } from "../../yaml/split.ts";
import { chartFiles, hasCaBundle } from "../build/helm.ts";
import { annotationKeys } from "../format/annotations.ts";
import { fileParser, type ParsedFile } from "../format/documents.ts";
import { ReleaseError, type Problem } from "../format/release.ts";
import { templateChart } from "../templating/chart.ts";
import { hasShortRandomText } from "../templating/short-random.ts";
import { sourcesOf, type Declarations } from "../values/declarations.ts";
import { templatesIn, namesIn } from "../values/references.ts";
import { withDependencies } from "./dependencies.ts";
import { parseOciChart } from "./download.ts";
import type { FieldPath } from "./file.ts";
import { objectsOf, type BuildContext, type InputObject, type Rendered } from "./objects.ts";
import { mayMatchKind, patchComponent } from "./patches.ts";
import { throwIfAny } from "./problems.ts";
import type { ComponentSpec, RemoteChart } from "./schema.ts";
import { replaceInValues, type LoadedPatch, type Resolved } from "./settings.ts";
import { MissingTool } from "./tools.ts";

/** `path` is for helm. `origin` is for messages, and is the chart's folder if `isFolder`. */
export type Chart = { path: string; origin: string; isFolder: boolean };

export async function openChart(context: BuildContext, chart: string | RemoteChart): Promise<Chart> {
  if (typeof chart !== "string" || chart.startsWith("oci://")) {
    const remote = typeof chart === "string" ? parseOciChart(chart) : chart;
    return { path: await context.charts.archiveOf(remote), origin: remote.name, isFolder: false };
  }
  if (chart.includes("://")) throw new Error("name a chart in a repository as { repo, name, version }");
  const origin = context.platform.locate(chart);
  const isFolder = statSync(origin, { throwIfNoEntry: false })?.isDirectory();
  if (isFolder === undefined)
    throw new Error(`${origin} does not exist. For a chart in a repository, write { repo, name, version }`);
  // Helm would take a relative path that it cannot open for the name of a chart in a repository.
  return { path: resolve(isFolder ? await withDependencies(origin, context) : origin), origin, isFolder };
}

/** Places objects and problems at the chart's templates, since nobody sees the lines of Helm's output. */
function readOutput(parsed: ParsedFile, { origin, isFolder }: Chart): InputObject[] {
  const chartFileAt = chartFiles(parsed);
  const fileOf = (source = origin): string =>
    isFolder && source !== origin ? join(origin, source.replace(/^[^/]*\//, "")) : source;
  const problems: Problem[] = [];
  const objects = objectsOf(parsed, problems);
  throwIfAny(problems.map(({ line = 0, message }) => ({ file: fileOf(chartFileAt(line)), message })));
  return objects.map((object) => ({ ...object, file: fileOf(object.chartFile), line: 0 }));
}

/** Patches Helm's output. CRDs are most of its bytes, so those that no patch can change are passed on as text. */
async function patchOutput(
  context: BuildContext,
  chart: Chart,
  output: string,
  patches: LoadedPatch[],
  warns: boolean,
): Promise<string> {
  const chartFileAt = chartFiles({ text: output });
  const withSource = (source: string | undefined, text: string): string => `---\n# Source: ${source}\n${text}\n`;
  const sparesCrds = !patches.some((patch) => mayMatchKind(patch, kinds.crd.kind));
  const parts = { kept: "", patched: "" };
  for (const { text, line } of splitDocuments(output)) {
    // A conversion webhook names a Service, which a patch may rename.
    const isKept = sparesCrds && /^kind: CustomResourceDefinition$/m.test(text) && !/^ +conversion:/m.test(text);
    parts[isKept ? "kept" : "patched"] += withSource(chartFileAt(line), text.replace(/\n$/, ""));
  }
  const objects = readOutput(fileParser()(chart.origin, Buffer.from(parts.patched)), chart);
  const patched = await patchComponent(context, objects, patches, warns);
  return parts.kept + patched.map(({ body, chartFile }) => withSource(chartFile, toYaml(body).slice(0, -1))).join("");
}

/** An update may not replace what a chart made up. The renders have shown whether it made up anything in this object. */
function allowChanges(body: KubeObject, declarations: Declarations): void {
  if (!isKind(body, kinds.secret) && !hasCaBundle({ body })) return;
  const types = sourcesOf(declarations, JSON.stringify(body)).map((name) => declarations.definitions[name]?.type);
  if (types.some((type) => type === "random" || type === "key" || type === "certificate")) return;
  body.metadata.annotations = { [annotationKeys.fromHelm]: "false", ...body.metadata.annotations };
}

export async function renderChart(
  context: BuildContext,
  chart: Chart,
  { name, releaseName = name, namespace = "default" }: ComponentSpec,
  field: FieldPath,
  settings: Resolved,
): Promise<Rendered> {
  const { platform, tools, setVersion, warnings } = context;
  const args = [
    "template",
    `--namespace=${namespace}`,
    `--kube-version=${settings.kubeVersion}`,
    `--api-versions=${settings.apiVersions.join(",")}`,
    "--include-crds",
    "--skip-tests",
    "--values=-",
    "--",
    releaseName,
    chart.path,
  ];
  let renders = 0;
  // A failed render is tried again with other stand-ins, which cannot mend a patch or a missing program.
  let fatal: unknown;
  const render = async (values: JsonObject, timeZone?: string): Promise<string> => {
    if (fatal) throw fatal;
    const { stdout, stderr } = await tools
      .run("helm", args, { input: toYaml(values), timeZone })
      .catch((error: unknown) => {
        if (error instanceof MissingTool) fatal = error;
        throw error;
      });
    const isFirst = renders++ === 0;
    for (const line of isFirst ? stderr.split("\n").filter(Boolean) : [])
      warnings.push(platform.problemAt([...field, "chart"], `helm says: ${line}`));
    const text = setVersion(stdout);
    if (settings.patches.length === 0) return text;
    return patchOutput(context, chart, text, settings.patches, isFirst).catch((error: unknown) => {
      if (isFirst) fatal = error;
      throw error;
    });
  };
  // What is wrong with a chart as a whole is mended in the platform file.
  const inPlatformFile = (problem: Problem): Problem => {
    if (problem.file !== chart.origin) return problem;
    const path = /^component \S+ (values\.[\w.-]+)/.exec(problem.message)?.[1]?.split(".") ?? ["chart"];
    return { ...platform.problemAt([...field, ...path], ""), message: problem.message };
  };
  const values = replaceInValues(settings.values, setVersion);
  const parameters = platform.spec.parameters ?? {};
  const request = { component: name, file: chart.origin, namespace, values, parameters, render };
  const { parsed, definitions } = await templateChart({
    ...request,
    hasShortRandomText: await hasShortRandomText(chart.path),
  }).catch((error: unknown) => {
    if (fatal) throw fatal;
    throw error instanceof ReleaseError ? new ReleaseError(error.problems.map(inPlatformFile)) : error;
  });
  const objects = readOutput(parsed, chart);
  for (const { body } of objects) allowChanges(body, { parameters, definitions });
  return { objects, definitions, given: [...templatesIn(values)].flatMap(({ text }) => namesIn(text)) };
}
