import { posix } from "node:path";
import type { Override } from "../../api/cluster-version.ts";
import { groupKind } from "../../api/object.ts";
import { toYaml } from "../../yaml/parse.ts";
import { mayHaveReferences } from "../values/references.ts";
import { parseRelease, type ParseOptions } from "./parse.ts";
import { bodyOf, fileError, jsonOf, type Manifest, type ReleaseFiles } from "./release.ts";
import { fitsFeatures, isOverridden, type Features } from "./select.ts";

export type RenderOptions = ParseOptions & { features: Features; overrides?: readonly Override[] };

/** These need kinds and namespaces that a bootstrapping cluster does not have. */
const monitoringFile =
  /^manifests\/0000_90_cluster-version-operator_(00_prometheusrole|01_prometheusrolebinding|02_servicemonitor)\.yaml$/;
const imagePolicyKind = /^(Cluster)?ImagePolicy\.config\.openshift\.io$/;

/** Where a manifest goes in the output, if it is needed for bootstrapping. */
function destination({ file, ref }: Manifest): string | undefined {
  if (!file.startsWith("release-manifests/")) return monitoringFile.test(file) ? undefined : file;
  return imagePolicyKind.test(groupKind(ref)) ? `manifests/${posix.basename(file)}` : undefined;
}

/** The files that an installer needs to bootstrap a cluster, under `manifests/` and `bootstrap/`. */
export function renderRelease(files: ReleaseFiles, options: RenderOptions): Map<string, string> {
  const rendered = new Map<string, string>();
  const { manifests, declarations } = parseRelease(files, { ...options, bootstrapping: true });
  for (const manifest of manifests) {
    const file = destination(manifest);
    if (!file || !fitsFeatures(manifest, options.features) || isOverridden(manifest.ref, options.overrides)) continue;
    if (declarations && mayHaveReferences(jsonOf(manifest)))
      throw fileError(
        manifest.file,
        `${manifest.key} needs a cluster's values, which it does not have while bootstrapping`,
      );
    const text = file.toLowerCase().endsWith(".json") ? `${jsonOf(manifest)}\n` : toYaml(bodyOf(manifest));
    rendered.set(file, rendered.has(file) ? `${rendered.get(file)}---\n${text}` : text);
  }
  return rendered;
}
