// Everything in these listings is promised to users. After a deliberate addition: npx vitest run test/surface -u
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { clusterOperatorCrd, clusterVersionCrd, releaseStateCrd } from "../../src/api/crds.ts";
import { createProgram } from "../../src/cli/program.ts";
import * as sdk from "../../src/sdk/index.ts";
import { commandReference } from "./commands.ts";
import { exportsOf } from "./exports.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

test("the libraries export what is listed", async () => {
  const entries = Object.keys(manifest.exports).map((path) => path.slice("./".length));
  await expect(exportsOf(root, entries).join("\n")).toMatchFileSnapshot("exports.txt");
});

test("the manual lists the commands, their options and their exit codes as they are", async () => {
  const page = join(root, "docs/commands.md");
  const [introduction] = /^[^]*?-->/.exec(readFileSync(page, "utf8"))!;
  await expect(`${introduction}\n\n${commandReference(createProgram())}\n`).toMatchFileSnapshot(page);
});

function fields(path: string, schema: any, required = false): string[] {
  const { type = "any", properties = {}, items, required: needed = [], description: _, ...rules } = schema;
  const stated = Object.entries(rules).filter(([, value]) => Math.abs(Number(value)) !== Number.MAX_SAFE_INTEGER);
  const facts = [
    type,
    ...(required ? ["required"] : []),
    ...stated.map(([rule, value]) => `${rule} ${JSON.stringify(value)}`),
  ];
  return [
    ...(path ? [`${path}: ${facts.join(", ")}`] : []),
    ...(items ? fields(`${path}[]`, items) : []),
    ...Object.keys(properties)
      .toSorted()
      .flatMap((name) => fields(`${path}.${name}`, properties[name], needed.includes(name))),
  ];
}

test("the CRDs, and the schemas that the SDK gives for others, have the fields that are listed", async () => {
  const example = (kind: string, spec, status) =>
    sdk.crdFor({ group: "example.com", kind, plural: `${kind.toLowerCase()}s`, spec, status });
  const crds: any[] = [
    clusterVersionCrd(),
    clusterOperatorCrd(),
    releaseStateCrd(),
    example("Operator", sdk.operatorSpecSchema, sdk.operatorStatusSchema),
    example("StaticPodOperator", sdk.staticPodSpecSchema, sdk.staticPodStatusSchema),
  ];
  const lines = crds.flatMap(({ spec: { group, scope, names, versions } }) =>
    versions.flatMap(({ name, schema, additionalPrinterColumns: columns = [] }) => [
      `# ${group}/${name} ${Object.values(names).filter(Boolean).join(" ")} (${scope})`,
      ...columns.map((column) => `column ${column.name}: ${column.jsonPath}`),
      ...fields("", schema.openAPIV3Schema),
      "",
    ]),
  );
  await expect(lines.join("\n")).toMatchFileSnapshot("crds.txt");
});

test("metrics, alerts, routes, labels and variables have the names that are listed", async () => {
  const read = (path: string) => readFileSync(join(root, path), "utf8");
  const source = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts"))
    .map((path) => read(`src/${path}`))
    .join("\n");
  const listed = (title: string, text: string, pattern: RegExp) => [
    `# ${title}`,
    ...new Set([...text.matchAll(pattern)].map((match) => match[1]).toSorted()),
    "",
  ];
  const lines = [
    listed("Metrics", source, /"((?:cluster|keelson|operator|process)_[a-z_]+)"/g),
    listed("Alerts", read("alerts/rules.yaml"), /alert: (\w+)/g),
    listed("Routes of the operator and the SDK", read("src/kube/health-server.ts"), /"(\/\w+)"/g),
    listed("Labels, annotations and types", source, /"(keelson\.dev\/[\w.-]+)"/g),
    listed("Environment variables", source, /\benv(?:\.|\["|\(\s*")([A-Z][A-Z_]+)/g),
  ];
  await expect(lines.flat().join("\n")).toMatchFileSnapshot("names.txt");
});
