import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { digestOfBytes } from "../../src/release/registry/digests.ts";
import { namesIn } from "../../src/release/values/references.ts";
import { createAuthority } from "../../src/sandbox/authority.ts";
import { parseYamlDocuments, toYaml } from "../../src/yaml/parse.ts";
import { serve } from "../support/http.ts";
import { buildFromPlatform, buildPlatformIn, writePlatform } from "../support/platform-file.ts";
import { login, pullSecret, startRegistry } from "../support/registry.ts";
import { configMap, crd, deployment, scratchFolder, writeFiles } from "../support/releases.ts";

const helm = (...args: string[]) =>
  execFileSync("helm", args, {
    encoding: "utf8",
    stdio: "pipe",
    env: { PATH: process.env.PATH, HOME: scratchFolder() },
  });
const template = (name: string, data: string, metadata = "") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name}, ${metadata} }\ndata:\n  ${data}\n`;
const chartFiles = (name: string, main: string, fields = {}) => ({
  [`${name}/Chart.yaml`]: toYaml({ apiVersion: "v2", name, version: "1.0.0", ...fields }),
  [`${name}/templates/main.yaml`]: main,
});
const web = (more = {}) => ({ name: "web", runLevel: 10, namespace: "shop", chart: "web", ...more });

/** A chart `db` whose one ConfigMap holds `text`. */
function packageChart(version: string, text: string) {
  const dir = writeFiles(
    scratchFolder(),
    Object.entries(chartFiles("db", template("db", `text: ${text}`), { version })),
  );
  helm("package", join(dir, "db"), "--destination", dir);
  return join(dir, `db-${version}.tgz`);
}

/** A chart repository that serves `archives`, by version, as they are at each request. */
async function serveCharts(archives: Record<string, string>, { tls, authorization }: any = {}) {
  const requests: string[] = [];
  const { url, host } = await serve((request, response) => {
    requests.push(request.url!);
    if (request.headers.authorization !== authorization) return void response.writeHead(401).end();
    const db = Object.entries(archives).map(([version, path]) => ({
      version,
      urls: [`files/${version}`],
      digest: digestOfBytes(readFileSync(path)).slice("sha256:".length),
    }));
    const file = archives[request.url!.replace("/charts/files/", "")];
    response.end(file ? readFileSync(file) : toYaml({ apiVersion: "v1", entries: { db } }));
  }, tls);
  return { repo: `${url}/charts`, host, requests };
}

const [first, second, altered] = [
  packageChart("1.0.0", "first"),
  packageChart("1.1.0", "second"),
  packageChart("1.0.0", "altered"),
];
const textOf = async (building) => (await building).body("ConfigMap shop/db").data.text;

test("values mean what they would in Helm's own values files", async () => {
  const own = `{ quoted: "yes", plain: yes, mode: 0644, text: "0644", big: 12345678901234567890, million: 1000000,
    exp: 1e3, date: 2001-01-02, gone: null, map: { b: null, c: 3 }, list: [2], odd: "a\\u0085\\u2028\\x7f: #", "<<": 1 }`;
  const main = template("web", 'all: {{ printf "%#v" .Values | quote }}');
  const dir = writePlatform(
    `components:\n- { name: web, runLevel: 10, chart: web, valuesFiles: [first.yaml], values: ${own} }\n`,
    {
      ...chartFiles("web", main),
      "web/values.yaml": "gone: here\nmap: { a: 1, b: 2 }\n",
      "first.yaml": "\uFEFFmap: { b: 4, d: on }\r\nlist: [1]\r\n",
      "own.yaml": `---\n${own}`,
    },
  );
  const [{ value }]: any = parseYamlDocuments(
    helm("template", join(dir, "web"), "-f", join(dir, "first.yaml"), "-f", join(dir, "own.yaml")),
  );
  expect(value.data.all).toContain('"mode":420');
  expect((await buildPlatformIn(dir)).body("ConfigMap default/web").data).toEqual(value.data);
});

test("a chart sees the platform's cluster and release name, and never the machine's", async () => {
  const { url } = await serve((_, response) => response.writeHead(500).end());
  vi.stubEnv("HELM_KUBEAPISERVER", url).stubEnv("HELM_NAMESPACE", "other").stubEnv("HELM_DEBUG", "true");
  onTestFinished(() => void vi.unstubAllEnvs());
  const has = (api) => `{{ .Capabilities.APIVersions.Has "${api}" }}`;
  const facts = `{{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }} {{ len (lookup "v1" "Pod" "" "") }}`;
  const main = template(
    "web",
    `facts: ${facts} ${has("policy/v1/PodDisruptionBudget")} ${has("a.example/v1")}`.replace(/: (.*)/, ": |-\n    $1"),
  );
  const profiles = { edge: { kubeVersion: "1.30.2", apiVersions: ["a.example/v1"] } };
  const built = await buildFromPlatform(
    { components: [web({ releaseName: "old", profiles })] },
    chartFiles("web", main),
  );
  expect(built.body("ConfigMap shop/web").data.facts).toBe("old shop v1.34.0 0 true false");
  expect(built.body("ConfigMap shop/web", "edge").data.facts).toBe("old shop v1.30.2 0 true true");
  expect(built.warnings).toEqual([]);
});

test("Helm's message is passed on, with the component and the profile", async () => {
  const files = chartFiles("web", template("web", 'host: {{ required "give a host" .Values.host }}'));
  const components = [web({ values: { host: "a" }, profiles: { edge: { values: { host: null } } } })];
  await expect(buildFromPlatform({ components }, files)).rejects.toThrow(
    /keelson.yaml:7: component web: chart: helm failed: .*web\/templates\/main.yaml.*give a host \(in profile edge\)$/,
  );
});

test("an unknown parameter in a chart's values is found on its line", async () => {
  const spec = {
    parameters: { domain: { type: "string" } },
    components: [web({ values: { a: 1, b: "${keelson.typo}" } })],
  };
  await expect(buildFromPlatform(spec, chartFiles("web", template("web", "a: b")))).rejects.toThrow(
    "keelson.yaml:13: component web: values.b: ${keelson.typo} is not a parameter",
  );
});

test("a patch that kustomize refuses is the only problem, and no parameter is blamed", async () => {
  const patches = [{ target: { kind: "ConfigMap" }, patch: "- { op: remove, path: /data/none }" }];
  const spec = {
    parameters: { domain: { type: "string" } },
    components: [web({ patches, values: { a: "${keelson.domain}" } })],
  };
  await expect(buildFromPlatform(spec, chartFiles("web", template("web", "a: b")))).rejects.toThrow(
    /has a problem:\n.*component web: patches\[0\]: kustomize failed: .*none/,
  );
});

test("patches apply to charts, kustomizations and manifests, and keep hooks, crds/ and scalars", async () => {
  const addKey = {
    target: { kind: "ConfigMap" },
    patch: "- { op: add, path: /data/added, value: '${keelson.domain}' }",
  };
  const remove = { patch: "{ $patch: delete, apiVersion: v1, kind: ConfigMap, metadata: { name: unwanted } }" };
  const chart = [
    template("web", "a: b"),
    template("web", "a: hook", "annotations: { helm.sh/hook: pre-install }"),
    template("unwanted", "a: b"),
  ];
  const components = [
    web({ patches: [addKey, remove] }),
    { name: "tuned", runLevel: 20, kustomize: "tuned", patches: [addKey, { ...addKey, target: { name: "typo" } }] },
    { name: "plain", runLevel: 30, manifests: "plain.yaml", profiles: { edge: { patches: [{ path: "patch.yaml" }] } } },
  ];
  const built = await buildFromPlatform(
    { parameters: { domain: { type: "string" } }, components },
    {
      ...chartFiles("web", chart.join("---\n")),
      "web/crds/early.yaml": template("early", "a: b"),
      "tuned/kustomization.yaml": "namespace: shop\nresources: [all.yaml]\n",
      "tuned/all.yaml": [configMap("", "tuned", { on: "yes" })],
      "plain.yaml": toYaml(deployment("shop", "plain")).replace("spec:\n", "spec:\n  paused: yes\n  replicas: 010\n"),
      "patch.yaml": [deployment("shop", "plain", { image: "registry.example/small:1" })],
    },
  );
  const added = "${keelson.domain}";
  const maps = built.release().manifests.filter(({ ref }) => ref.kind === "ConfigMap");
  const marks = ({ annotations }) => annotations["keelson.dev/hook"] ?? annotations["keelson.dev/before-hooks"] ?? "";
  expect(maps.map((one) => [one.ref.name, marks(one), JSON.parse(one.content).data])).toEqual([
    ["early", "true", { a: "b", added }],
    ["web", "", { a: "b", added }],
    ["web", "pre-install", { a: "hook", added }],
    ["tuned", "", { on: "yes", added }],
  ]);
  const plain = built.body("Deployment.apps shop/plain");
  expect(plain.spec).toMatchObject({ paused: true, replicas: 8 });
  plain.spec.template.spec.containers[0].image = "registry.example/small:1";
  expect(built.body("Deployment.apps shop/plain", "edge").spec).toEqual(plain.spec);
  expect(Buffer.concat([...built.files.values()]).toString()).not.toMatch(/keelson[A-Z]/);
  expect(built.warnings).toEqual([
    expect.stringContaining("component tuned: patches[1]: its target matches no object"),
  ]);
});

test("a chart's CRDs come through patches whole, and can be patched", async () => {
  const crds = ["Basket", "Shelf"].map((kind) => crd("shop.example", kind));
  const label = (target) => ({
    patches: [{ target, patch: "- { op: add, path: /metadata/labels, value: { a: b } }" }],
  });
  const profiles = { maps: label({ kind: "ConfigMap" }), all: label({ kind: "C.*" }) };
  const files = { ...chartFiles("web", template("web", "a: b")), "web/crds/all.yaml": crds };
  const built = await buildFromPlatform({ components: [web({ profiles })] }, files);
  const key = "CustomResourceDefinition.apiextensions.k8s.io shelfs.shop.example";
  expect(built.body(key, "maps")).toEqual(built.body(key));
  expect(built.body(key, "all").metadata).toMatchObject({
    labels: { a: "b" },
    annotations: { "keelson.dev/before-hooks": "true" },
  });
  expect(built.body("ConfigMap shop/web", "maps").metadata.labels).toEqual({ a: "b" });
});

test("the same input gives the same bytes from another folder, and only a made-up Secret is protected", async () => {
  const secret = (name, value) =>
    `---\napiVersion: v1\nkind: Secret\nmetadata: { name: ${name} }\nstringData:\n  a: ${value}\n`;
  const main = secret("random", "{{ randAlphaNum 20 | quote }}") + secret("given", "{{ .Values.host | quote }}");
  const spec = {
    parameters: { domain: { type: "string" } },
    components: [web({ values: { host: "${keelson.domain}" } })],
  };
  const [one, other] = await Promise.all([1, 2].map(() => buildFromPlatform(spec, chartFiles("web", main))));
  expect(one.files).toEqual(other.files);
  const isProtected = (name) => one.body(`Secret shop/${name}`).metadata.annotations["keelson.dev/from-helm"];
  expect([isProtected("random"), isProtected("given")]).toEqual(["true", "false"]);
});

test("a repository's chart is pinned, cached, and refused once it changes", async () => {
  const archives: Record<string, string> = { "1.0.0": first };
  const { repo, requests } = await serveCharts(archives);
  const dir = writePlatform({ components: [web({ chart: { repo, name: "db", version: "^1.0" } })] });
  const cacheFolder = scratchFolder();
  const build = (options = {}) => buildPlatformIn(dir, { cacheFolder, ...options });
  await expect(build({ lock: "frozen" })).rejects.toThrow("keelson.lock does not pin it");
  expect(await textOf(build())).toBe("first");
  const digest = digestOfBytes(readFileSync(first));
  expect(parseYamlDocuments(readFileSync(join(dir, "keelson.lock"), "utf8"))[0].value).toEqual({
    format: 1,
    charts: [{ repo, name: "db", version: "^1.0", resolved: "1.0.0", digest }],
  });

  archives["1.1.0"] = second;
  requests.length = 0;
  expect(await textOf(build({ lock: "frozen" }))).toBe("first");
  expect(requests).toEqual([]);
  cpSync(altered, join(cacheFolder, readdirSync(cacheFolder)[0]));
  expect(await textOf(build())).toBe("first");

  archives["1.0.0"] = altered;
  await expect(build({ cacheFolder: scratchFolder() })).rejects.toThrow(`it has changed: keelson.lock pins ${digest}`);
  expect(await textOf(build({ lock: "update" }))).toBe("second");
  writeFileSync(join(dir, "keelson.lock"), "format: 2\ncharts: []\n");
  await expect(build()).rejects.toThrow("needs a newer Keelson");
});

test("dependencies come from folders and a private repository, at the version of Chart.lock", async () => {
  const authority = await createAuthority("charts");
  const authorization = `Basic ${btoa(`${login.username}:${login.password}`)}`;
  const { repo, host } = await serveCharts(
    { "1.1.0": second, "1.0.0": first },
    { tls: await authority.issue("localhost"), authorization },
  );
  const db = { name: "db", repository: repo };
  const dir = writePlatform(
    { components: [web()] },
    {
      ...chartFiles("web", template("web", "a: b"), {
        dependencies: [{ name: "lib", version: "1.x", repository: "file://../lib" }],
      }),
      ...chartFiles("lib", template("lib", "a: b"), { dependencies: [{ ...db, version: "1.x" }] }),
      "lib/Chart.lock": toYaml({ dependencies: [{ ...db, version: "1.0.0" }] }),
    },
  );
  const build = (pullSecrets) =>
    buildPlatformIn(dir, { cacheFolder: scratchFolder(), registry: { ca: authority.cert, pullSecrets } });
  await expect(build([])).rejects.toThrow(`answered 401; give a login for ${host}`);
  expect(await textOf(build([pullSecret(host)]))).toBe("first");
  expect(["keelson.lock", "web/charts"].map((path) => existsSync(join(dir, path)))).toEqual([true, false]);
});

test("a chart that helm pushed to a registry builds, and builds again once the registry is gone", async () => {
  const { host, ca, caFile, authFile, stop } = await startRegistry({ secure: true });
  onTestFinished(stop);
  helm("push", first, `oci://${host}/charts`, "--ca-file", caFile, "--registry-config", authFile);
  const dir = writePlatform({ components: [web({ chart: `oci://${host}/charts/db:1.0.0` })] });
  const options = { cacheFolder: scratchFolder(), registry: { ca, authFile } };
  const online = await buildPlatformIn(dir, options);
  await stop();
  expect((await buildPlatformIn(dir, options)).files).toEqual(online.files);
  expect((await buildFromPlatform({ components: [web({ chart: first })] })).files).toEqual(online.files);
  expect(await textOf(online)).toBe("first");
});

test("kustomize's generators get a cluster's values, and the pods that use them a checksum", async () => {
  const user = deployment("", "user");
  const envFrom = [{ secretRef: { name: "login" } }, { configMapRef: { name: "site" } }];
  const containers = [{ name: "main", image: "registry.example/web:1", envFrom }];
  const kustomization = {
    resources: ["all.yaml"],
    // Kustomize breaks long base64 into lines.
    secretGenerator: [{ name: "login", literals: [`url=${"x".repeat(80)}:\${keelson.password}`] }],
    configMapGenerator: [{ name: "site", literals: ["host=${keelson.domain}"] }],
  };
  const built = await buildFromPlatform(
    {
      parameters: { domain: { type: "string" }, password: { type: "string", secret: true } },
      components: [{ name: "web", runLevel: 10, namespace: "shop", kustomize: "web" }],
    },
    {
      "web/kustomization.yaml": toYaml(kustomization),
      "web/all.yaml": [{ ...user, spec: { template: { spec: { containers } } } }, deployment("", "other")],
    },
  );
  const { manifests, declarations } = built.release();
  const [secret, site] = ["Secret", "ConfigMap"].map((kind) => manifests.find(({ ref }) => ref.kind === kind)!.key);
  const definitionAt = (text) => declarations!.definitions[namesIn(text)[0]!];
  expect(definitionAt(built.body(secret!).data.url)).toEqual({
    type: "base64",
    of: `${"x".repeat(80)}:\${keelson.password}`,
  });
  const annotationsOf = (name) => built.body(`Deployment.apps shop/${name}`).spec.template.metadata?.annotations;
  expect(definitionAt(annotationsOf("user")["keelson.dev/values-checksum"])).toMatchObject({
    of: ["domain", "password"],
    objects: [site, secret],
  });
  expect(built.body("Deployment.apps shop/other").spec).toEqual(deployment("", "other").spec);
});

test("a parameter that changes nothing in any profile of its chart gets a warning", async () => {
  const values = { hots: "${keelson.domain}", host: "${keelson.host}" };
  const built = await buildFromPlatform(
    {
      parameters: { domain: { type: "boolean" }, host: { type: "boolean" } },
      components: [web({ values, profiles: { edge: { values: { hidden: true } } } })],
    },
    chartFiles("web", template("web", "a: {{ if not .Values.hidden }}{{ .Values.host | quote }}{{ else }}b{{ end }}")),
  );
  expect(built.warnings).toEqual([
    expect.stringContaining("component web: values: the parameter domain changes nothing"),
  ]);
});
