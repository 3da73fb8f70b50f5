// What a team without Keelson would run for a platform file: Helm for its charts, and kubectl for its plain folders.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Json } from "../src/api/json.ts";
import type { Platform } from "../src/release/platform/file.ts";
import type { ComponentSpec } from "../src/release/platform/schema.ts";
import { fill, fillText } from "../src/release/values/references.ts";

type Run = (program: string, ...args: string[]) => Promise<string>;
type Step = (run: Run) => Promise<unknown>;

function chartStep(chart: string, { name, namespace = "default" }: ComponentSpec, valuesFile: string): Step {
  const flags = ["--install", "--create-namespace", "--no-hooks", "--wait", `--values=${valuesFile}`];
  return (run) => run("helm", "upgrade", name, chart, `--namespace=${namespace}`, ...flags);
}

/** `kubectl rollout status` takes one namespace, so the apply prints each object's. */
function folderStep(dir: string): Step {
  const line = '{{.kind}} {{.metadata.name}} {{.metadata.namespace}}{{"\\n"}}';
  const output = `--output=go-template={{if .items}}{{range .items}}${line}{{end}}{{else}}${line}{{end}}`;
  return async (run) => {
    const applied = await run("kubectl", "apply", "--server-side", "--force-conflicts", `--filename=${dir}`, output);
    const workloads = [...applied.matchAll(/^(Deployment|DaemonSet|StatefulSet) (\S+) (\S+)$/gm)];
    for (const namespace of new Set(workloads.map((match) => match[3]))) {
      const names = workloads.filter((match) => match[3] === namespace).map(([, kind, name]) => `${kind}/${name}`);
      await run("kubectl", "rollout", "status", "--timeout=5m", `--namespace=${namespace}`, ...names);
    }
  };
}

/** Fills in the values, and returns the work to time: level by level, with the components of a level in turn or side by side. */
export function helmScript(
  { spec, locate }: Platform,
  values: Record<string, Json>,
  scratch: string,
): (kubeconfig: string, sideBySide: boolean) => Promise<void> {
  const valueOf = (name: string): Json => values[name] ?? spec.parameters?.[name]?.default ?? null;
  const stepOf = (component: ComponentSpec): Step => {
    const { name, chart, manifests, patches, valuesFiles } = component;
    const [source, dir] = [manifests ?? chart, mkdtempSync(join(scratch, `${name}-`))];
    if (typeof source !== "string" || patches || valuesFiles)
      throw new Error(`component ${name}: only a local chart with inline values, or a plain folder, can be measured`);
    if (chart) {
      writeFileSync(join(dir, "values.json"), JSON.stringify(fill(component.values ?? {}, valueOf)));
      return chartStep(locate(source), component, join(dir, "values.json"));
    }
    for (const file of readdirSync(locate(source)))
      writeFileSync(join(dir, file), fillText(readFileSync(join(locate(source), file), "utf8"), valueOf));
    return folderStep(dir);
  };
  const levels = [...new Set(spec.components.map(({ runLevel }) => runLevel))]
    .toSorted((a, b) => a - b)
    .map((level) => spec.components.filter(({ runLevel }) => runLevel === level).map(stepOf));
  return async (kubeconfig, sideBySide) => {
    const env = { PATH: process.env.PATH, HOME: scratch, KUBECONFIG: kubeconfig };
    const run: Run = async (program, ...args) => (await promisify(execFile)(program, args, { env })).stdout;
    const groups = sideBySide ? levels : levels.flat().map((step) => [step]);
    for (const steps of groups) await Promise.all(steps.map((step) => step(run)));
  };
}
