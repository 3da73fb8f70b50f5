import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isKind, kinds } from "../../src/api/kinds.ts";
import { defaultProfile, jsonOf } from "../../src/release/format/release.ts";
import { declarationsFile, readDeclarations } from "../../src/release/values/declarations.ts";
import { toYaml } from "../../src/yaml/parse.ts";
import { component } from "../generate.ts";
import { loadPayload } from "../prepare.ts";
import type { Result } from "../result.ts";
import { measureCommand, type Setup } from "./usage.ts";

const templates = {
  "secret.yaml": `
apiVersion: v1
kind: Secret
metadata: { name: login }
data:
  password: {{ randAlphaNum 32 | b64enc }}
`,
  "config.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: { name: site }
data:
  url: https://{{ .Values.host }}/
`,
  "deployment.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: {{ .Values.replicas }}
  selector: { matchLabels: { app: web } }
  template:
    metadata:
      labels: { app: web }
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
    spec:
      containers:
        - name: web
          image: registry.example/web:1.0.0
          envFrom: [{ secretRef: { name: login } }, { configMapRef: { name: site } }]
`,
};

function writeChart(dir: string, name: string): void {
  for (const folder of ["crds", "templates"]) mkdirSync(join(dir, folder), { recursive: true });
  writeFileSync(join(dir, "Chart.yaml"), toYaml({ apiVersion: "v2", name, version: "1.0.0" }));
  for (const crd of component(name, "1.0.0").filter((object) => isKind(object, kinds.crd)))
    writeFileSync(join(dir, "crds", `${crd.metadata.name}.yaml`), toYaml(crd));
  for (const [file, text] of Object.entries(templates)) writeFileSync(join(dir, "templates", file), text);
}

/** Builds a platform of `count` charts. Each has a CRD, a random password, a checksum and two parameters. */
export async function charts({ keelson, dir }: Setup, count: number): Promise<Result[]> {
  const names = Array.from({ length: count }, (_, index) => `part${index}`);
  for (const name of names) writeChart(join(dir, name), name);
  const values = { host: "www.${keelson.domain}", replicas: "${keelson.replicas}" };
  const [platform, release] = [join(dir, "keelson.yaml"), join(dir, "release")];
  writeFileSync(
    platform,
    toYaml({
      apiVersion: "keelson.dev/v1",
      kind: "Platform",
      parameters: { domain: { type: "string" }, replicas: { type: "integer", default: 2, minimum: 1 } },
      components: names.map((name) => ({ name, runLevel: 50, namespace: name, chart: name, values })),
    }),
  );
  const args = ["release", "build", platform, "--version=1.0.0", `--output-dir=${release}`, "--no-pin"];
  const results = await measureCommand("charts", keelson, args);

  const { definitions } = readDeclarations(readFileSync(join(release, declarationsFile)), defaultProfile);
  const { wanted } = await loadPayload(release);
  for (const type of ["random", "checksum"])
    assert.equal(Object.values(definitions).filter((one) => one.type === type).length, count, `values of type ${type}`);
  for (const text of Object.values(values))
    assert.equal(wanted.filter((one) => jsonOf(one).includes(text)).length, count, `objects with ${text}`);
  return results;
}
