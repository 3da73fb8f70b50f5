// Translates Helm's annotations and conventions into Keelson's annotations.
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey, refOf } from "../../api/object.ts";
import { splitDocuments } from "../../yaml/split.ts";
import { annotationKeys, hasHelmLabels } from "../format/annotations.ts";
import type { ParsedFile, SourceObject } from "../format/documents.ts";
import { deletePolicies, hookKeys, hookPhases, isWeight, commaList } from "../format/hooks.ts";
import type { Problem } from "../format/release.ts";

/** Helm 2's hook for applying a CRD first. Some rendered manifests still have it. */
const crdHook = "crd-install";
const inCrdsFolder = /^[^/]+(?:\/charts\/[^/]+)*\/crds\//;

function helmHooks({ body }: SourceObject): string[] {
  return commaList(body.metadata.annotations?.["helm.sh/hook"] ?? "");
}

/** `helm template` also prints the hooks for tests and uninstalling, which an install must never run. */
export function isUnsupportedHook(object: SourceObject): boolean {
  const hooks = helmHooks(object);
  return hooks.length > 0 && ![...hookPhases, crdHook].some((phase) => hooks.includes(phase));
}

export function unsupportedHookWarning(file: string, { body, line }: SourceObject): Problem {
  const message = `${objectKey(refOf(body))} is left out: it is a Helm hook for neither install, upgrade nor rollback`;
  return { file, line, message };
}

/** Maps a line to the chart file that it came from, using the `# Source:` comments of `helm template`. */
export function chartFiles(parsed: Pick<ParsedFile, "text">): (line: number) => string | undefined {
  const comments = [...splitDocuments(parsed.text)].flatMap(({ text, line }) => {
    const file = /^# Source: (\S+\/.*\S)/m.exec(text)?.[1];
    return file ? [{ line, file }] : [];
  });
  return (line) => comments.findLast((comment) => comment.line <= line)?.file;
}

/** Whether the chart generated a CA bundle. The length tells a certificate from a placeholder. */
export function hasCaBundle({ body }: Pick<SourceObject, "body">): boolean {
  const holders = [
    body["spec"],
    valueAt(body, "spec", "conversion", "webhook", "clientConfig"),
    ...objectsAt(body, "webhooks").map(({ clientConfig }) => clientConfig),
  ];
  return holders.some((holder) => (stringAt(holder, "caBundle") ?? "").length > 100);
}

/** Adds the annotations in place. `chartFile` is undefined for an object with no `# Source:` comment. */
export function annotateFromHelm(object: SourceObject, chartFile: string | undefined): void {
  const { metadata } = object.body;
  const hooks = helmHooks(object);
  const phases = hookPhases.filter((phase) => hooks.includes(phase));
  const weight = metadata.annotations?.["helm.sh/hook-weight"] ?? "";
  const policies = commaList(metadata.annotations?.["helm.sh/hook-delete-policy"] ?? "");
  const isRendered = chartFile !== undefined || hooks.length > 0 || hasHelmLabels(object.body);
  const added: [key: string, value: string | false][] = [
    [hookKeys.phases, phases.join(",")],
    [hookKeys.weight, phases.length > 0 && isWeight(weight) && weight],
    [hookKeys.deletePolicy, phases.length > 0 && deletePolicies.filter((one) => policies.includes(one)).join(",")],
    [hookKeys.first, (hooks.includes(crdHook) || inCrdsFolder.test(chartFile ?? "")) && "true"],
    [annotationKeys.fromHelm, isRendered && (isKind(object.body, kinds.secret) || hasCaBundle(object)) && "true"],
  ];
  for (const [key, value] of added) if (value) metadata.annotations = { [key]: value, ...metadata.annotations };
}

/** A Job that is not a hook. Helm creates it along with the objects it may need; in Keelson it blocks them, so it goes last. */
export function isChartJob(object: SourceObject, chartFile: string | undefined): boolean {
  return chartFile !== undefined && isKind(object.body, kinds.job) && helmHooks(object).length === 0;
}
