import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "../src/api/json.ts";
import { kinds } from "../src/api/kinds.ts";
import type { KubeObject } from "../src/api/object.ts";
import { toYaml } from "../src/yaml/parse.ts";
import { profilePrefix } from "../src/release/format/annotations.ts";
import { metadataKind } from "../src/release/format/metadata.ts";
import { defaultProfile, imageReferencesFile, metadataFile } from "../src/release/format/release.ts";

export const manifestsPerComponent = 40;
const runLevels = [10, 20, 30, 50, 50, 50, 50, 70, 80, 90];
const rbac = "rbac.authorization.k8s.io";

/** An operator with its namespace, CRD, permissions and settings. A fifth of its objects change with the version. */
export function component(name: string, version: string): KubeObject[] {
  const group = `${name}.bench.example`;
  const named = (suffix: string): KubeObject["metadata"] => ({ namespace: name, name: `${name}-${suffix}` });
  const many = (count: number, make: (index: number) => KubeObject): KubeObject[] =>
    Array.from({ length: count }, (_, index) => make(index));
  const fields = Object.fromEntries(
    Array.from({ length: 60 }, (_, index): [string, JsonObject] => [
      `field${index}`,
      { type: "string", description: `Setting ${index} of ${name}. `.repeat(8) },
    ]),
  );
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties: fields } } } };
  const labels = { app: name };
  const containers = [
    {
      name: "operator",
      image: `registry.example/${name}:${version}`,
      env: [{ name: "RELEASE_VERSION", value: version }],
    },
  ];
  return [
    { ...kinds.namespace, metadata: { name } },
    {
      ...kinds.crd,
      metadata: { name: `settings.${group}` },
      spec: {
        group,
        scope: "Namespaced",
        names: { kind: "Setting", plural: "settings" },
        versions: [{ name: "v1", served: true, storage: true, schema }],
      },
    },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: named("operator") },
    ...many(6, (index) => ({
      apiVersion: `${rbac}/v1`,
      kind: "Role",
      metadata: named(`role-${index}`),
      rules: [{ apiGroups: [group], resources: ["settings"], verbs: ["get", "list", "watch"] }],
    })),
    ...many(6, (index) => ({
      apiVersion: `${rbac}/v1`,
      kind: "RoleBinding",
      metadata: named(`role-${index}`),
      roleRef: { apiGroup: rbac, kind: "Role", name: `${name}-role-${index}` },
      subjects: [{ kind: "ServiceAccount", ...named("operator") }],
    })),
    ...many(15, (index) => ({
      ...kinds.configMap,
      metadata: named(`config-${index}`),
      data: { version: index < 6 ? version : "any", text: `line ${index}\n`.repeat(200) },
    })),
    ...many(8, (index) => ({
      apiVersion: `${group}/v1`,
      kind: "Setting",
      metadata: named(`setting-${index}`),
      spec: { field0: `value ${index}` },
    })),
    {
      ...kinds.deployment,
      metadata: named("operator"),
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
    },
    { ...kinds.clusterOperator, metadata: { name }, spec: {}, status: { versions: [{ name: "operator", version }] } },
  ];
}

/** Writes a release of about `manifests` objects, one a file, and returns its folder. */
export function generateRelease(dir: string, version: string, manifests: number): string {
  return writeRelease(dir, version, manifests / manifestsPerComponent, (name) => component(name, version));
}

/** Writes a release with `count` components, which are named `part0` and so on, and returns its folder. */
export function writeRelease(
  dir: string,
  version: string,
  count: number,
  objectsOf: (name: string) => KubeObject[],
  metadata?: Record<string, string>,
): string {
  for (const folder of ["manifests", "release-manifests"]) mkdirSync(join(dir, folder), { recursive: true });
  writeFileSync(join(dir, metadataFile), JSON.stringify({ kind: metadataKind, version, metadata }));
  writeFileSync(
    join(dir, imageReferencesFile),
    JSON.stringify({
      apiVersion: "image.openshift.io/v1",
      kind: "ImageStream",
      metadata: { name: version },
      spec: { tags: [] },
    }),
  );
  for (let index = 0; index < count; index++) {
    const name = `part${index}`;
    for (const [position, object] of objectsOf(name).entries()) {
      object.metadata.annotations = { [profilePrefix + defaultProfile]: "true" };
      writeFileSync(
        join(dir, `release-manifests/0000_${runLevels[index % runLevels.length]}_${name}_${100 + position}.yaml`),
        toYaml(object),
      );
    }
  }
  return dir;
}
