import { expect, onTestFinished, test, vi } from "vitest";
import { buildFromPlatform } from "../../../support/platform-file.ts";
import { annotated, configMap, crd, deployment, job, namespace } from "../../../support/releases.ts";

const part = (name: string, runLevel: number, more = {}) => ({ name, runLevel, manifests: `${name}.yaml`, ...more });
const resource = (apiVersion: string, kind: string, name = "one") => ({ apiVersion, kind, metadata: { name } });
const buildWeb = (objects: object[], more = {}, options = {}) =>
  buildFromPlatform(
    { components: [part("web", 10, { namespace: "shop" })], ...more },
    { "web.yaml": objects },
    options,
  );
const digest = `sha256:${"1".repeat(64)}`;

test("what a component's pods need comes before what those pods must admit", async () => {
  const deleted = { "release.openshift.io/delete": "true" };
  const built = await buildWeb([
    annotated(deployment("", "old"), deleted),
    annotated(resource("shop.example/v1", "Basket", "old"), deleted),
    job("", "second"),
    job("", "first"),
    resource("shop.example/v1", "Basket"),
    resource("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    resource("serving.knative.dev/v1", "Service"),
    resource("cert-manager.io/v1", "Certificate"),
    deployment("", "web"),
    crd("shop.example", "Basket", "Cluster"),
    resource("v1", "ServiceAccount"),
  ]);
  expect(built.release().manifests.map(({ key }) => key)).toEqual([
    "Namespace shop",
    "ServiceAccount shop/one",
    "CustomResourceDefinition.apiextensions.k8s.io baskets.shop.example",
    "Deployment.apps shop/web",
    "Service.serving.knative.dev shop/one",
    "Certificate.cert-manager.io shop/one",
    "ValidatingWebhookConfiguration.admissionregistration.k8s.io one",
    "Basket.shop.example one",
    "Job.batch shop/second",
    "Job.batch shop/first",
    "Basket.shop.example old",
    "Deployment.apps shop/old",
  ]);
  expect(built.release().policy).toMatchObject({ prunes: true, awaitsCustomResources: true });
});

test("a namespace is made once, in its first user, and before that one's hooks", async () => {
  const components = [
    part("c", 30, { namespace: "shop" }),
    part("b", 20, { namespace: "shop" }),
    part("a", 20),
    part("d", 5, { namespace: "kube-system" }),
  ];
  const built = await buildFromPlatform(
    { components },
    {
      "a.yaml": [configMap("shop", "a")],
      "b.yaml": [configMap("", "b")],
      "c.yaml": [configMap("", "c")],
      "d.yaml": [configMap("", "d")],
    },
  );
  expect(built.keys()).toEqual([
    "d: ConfigMap kube-system/d",
    "a: Namespace shop",
    "a: ConfigMap shop/a",
    "b: ConfigMap shop/b",
    "c: ConfigMap shop/c",
  ]);
  expect(built.body("Namespace shop").metadata.annotations["keelson.dev/before-hooks"]).toBe("true");
});

test("a later component's Namespace moves to its first user, with what it says", async () => {
  const built = await buildFromPlatform(
    { components: [part("a", 10, { namespace: "shop" }), part("b", 20)] },
    { "a.yaml": [configMap("", "a")], "b.yaml": [annotated(namespace("shop"), { team: "b" })] },
  );
  expect(built.keys()).toEqual(["a: Namespace shop", "a: ConfigMap shop/a"]);
  expect(built.body("Namespace shop").metadata.annotations.team).toBe("b");
});

test("an object of two components is kept once if alike, and refused if not", async () => {
  const build = (data) =>
    buildFromPlatform(
      { components: [part("b", 20), part("a", 10)] },
      { "a.yaml": [configMap("default", "same", { x: "1", y: "2" })], "b.yaml": [configMap("default", "same", data)] },
    );
  expect((await build({ y: "2", x: "1" })).keys()).toEqual(["a: ConfigMap default/same"]);
  await expect(build({})).rejects.toThrow(
    "b.yaml:1: component b: ConfigMap default/same is also in component a (a.yaml:1)",
  );
});

test("profiles choose components and objects, and store alike objects once", async () => {
  const only = (profile, data) =>
    annotated(configMap("", "own", data), { [`include.release.openshift.io/${profile}`]: "true" });
  const components = [
    part("a", 10, { namespace: "shop", enabled: false, profiles: { edge: { enabled: true } } }),
    part("b", 20, { namespace: "shop" }),
  ];
  const built = await buildFromPlatform(
    { components, profiles: ["edge", "lab"] },
    { "a.yaml": [configMap("", "a")], "b.yaml": [configMap("", "b"), only("edge", { size: "small" })] },
  );
  expect(built.keys()).toEqual(["b: Namespace shop", "b: ConfigMap shop/b"]);
  expect(built.keys("lab")).toEqual(built.keys());
  expect(built.keys("edge")).toEqual([
    "a: Namespace shop",
    "a: ConfigMap shop/a",
    "b: ConfigMap shop/b",
    "b: ConfigMap shop/own",
  ]);
  expect(
    Buffer.concat([...built.files.values()])
      .toString()
      .match(/name: b$/gm),
  ).toHaveLength(1);
});

test("readiness by kind yields to the component's, and that to the object's own", async () => {
  const rule = (readyWhen, more = {}) => ({ kind: "Basket", readyWhen, ...more });
  const basket = (name) => resource("shop.example/v1", "Basket", name);
  const built = await buildFromPlatform(
    {
      readiness: [rule("0 == 0", { group: "other.example" }), rule("1 == 1", { failedWhen: "false" })],
      components: [part("a", 10), part("b", 10, { readiness: [rule("2 == 2")] })],
    },
    {
      "a.yaml": [basket("a")],
      "b.yaml": [basket("b"), annotated(basket("c"), { "keelson.dev/ready-when": "3 == 3" })],
    },
  );
  const of = (key) => built.release().manifests.map(({ annotations }) => annotations[`keelson.dev/${key}`]);
  expect(of("ready-when")).toEqual(["1 == 1", "2 == 2", "3 == 3"]);
  expect(of("failed-when")).toEqual(["false", "false", "false"]);
  expect(built.warnings).toEqual(["keelson.yaml:4: readiness[0]: matches no object"]);
});

test("without parameters, a reference is plain text", async () => {
  const built = await buildWeb([configMap("", "a", { text: "${keelson.x} 0.0.1-snapshot" })]);
  expect(built.body("ConfigMap shop/a").data).toEqual({ text: "${keelson.x} 1.0.0" });
  expect([...built.files.keys()]).not.toContain("release-manifests/release-values.json");
});

test("an image with a reference needs a digest of its own, or --no-pin, and is not listed", async () => {
  const parameters = { registry: { type: "string" } };
  const build = (image, options) => buildWeb([deployment("", "web", { image })], { parameters }, options);
  const pinning = { resolveDigest: async () => digest };
  await expect(build("${keelson.registry}/web:1", pinning)).rejects.toThrow(
    /web.yaml:1: component web: the image .* cannot pin it/,
  );
  for (const [image, options] of [
    [`\${keelson.registry}/web@${digest}`, pinning],
    ["${keelson.registry}/web:1", {}],
  ]) {
    const built = await build(image, options);
    expect(built.body("Deployment.apps shop/web").spec.template.spec.containers[0].image).toBe(image);
    expect(built.release().images).toEqual({});
  }
});

test("Keelson's own component keeps each cluster in its profile", async () => {
  const components = [{ name: "operator", runLevel: 0, keelson: { image: "registry.example/ours:1" } }];
  const built = await buildFromPlatform({ components, profiles: ["edge"] });
  const container = (profile?) =>
    JSON.parse(built.release(profile).manifests.at(-1)!.content).spec.template.spec.containers[0];
  expect(container("edge").env).toContainEqual({ name: "CLUSTER_PROFILE", value: "edge" });
  expect(container().env.map(({ name }) => name)).toEqual(["POD_IP"]);
  expect(container().args).toContain("--resume");
  expect(built.release().images).toEqual({ keelson: "registry.example/ours:1" });
});

test.each([
  [annotated(configMap("", "b"), { "keelson.dev/hook": "later" }), "keelson.dev/hook must list"],
  [annotated(configMap("", "b"), { "keelson.dev/ready-when": "1 +" }), "ConfigMap shop/b: keelson.dev/ready-when"],
  [configMap("", "b", { a: "${keelson.typo}" }), "ConfigMap shop/b: data.a: ${keelson.typo} is not a parameter"],
  [{ kind: "ConfigMap", metadata: { name: "b" } }, "apiVersion is missing"],
])("a problem of an object names its component and its place in the input: %#", async (object, message) => {
  const parameters = { domain: { type: "string" } };
  await expect(buildWeb([configMap("", "a"), object], { parameters })).rejects.toThrow(
    `web.yaml:8: component web: ${message}`,
  );
});

test("the problems of all components are reported together", async () => {
  const components = [part("a", 10), part("b", 10), { name: "c", runLevel: 10, manifests: "c" }];
  const failure = buildFromPlatform({ components }, { "b.yaml": "# nothing\n", "c/Chart.yaml": "name: c\n" });
  await expect(failure).rejects.toThrow(
    /a.yaml does not exist\n.*component b: manifests: gives no objects.*\n.*name it as `chart`/,
  );
});

const withDomain = { parameters: { domain: { type: "string" } } };

test.each([
  "${ keelson.domain }",
  "${keelson.domain",
  "${Keelson.domain}",
  "$(keelson.domain)",
  "{{ keelson.domain }}",
])("the mistyped reference %s gets a warning", async (a) => {
  const built = await buildWeb([configMap("", "b", { a, b: "${keelson.domain} ${HOME} keelson.yaml" })], withDomain);
  expect(built.warnings).toEqual([
    "web.yaml:1: component web: ConfigMap b: data.a: this stays as it is; a reference is written ${keelson.domain}",
  ]);
});

test("a reference in a platform with no parameters gets a warning", async () => {
  const built = await buildWeb([configMap("", "b", { a: "${keelson.domain}" })]);
  expect(built.warnings).toEqual([expect.stringContaining("stays as it is, since the platform file declares no")]);
});

test("a reference in base64 is checked like any other", async () => {
  const binaryData = { a: Buffer.from("${keelson.token}").toString("base64") };
  const parameters = { token: { type: "string", secret: true } };
  await expect(buildWeb([{ ...configMap("", "b"), binaryData }], { parameters })).rejects.toThrow(
    "binaryData.a: the secret parameter token may be used only in a Secret's data",
  );
});

test("a missing helm is the only problem, and no parameter is blamed", async () => {
  vi.stubEnv("PATH", "/nonexistent");
  onTestFinished(() => void vi.unstubAllEnvs());
  const components = [{ name: "web", runLevel: 10, chart: "web", values: { a: "${keelson.domain}" } }];
  await expect(buildFromPlatform({ ...withDomain, components }, { "web/Chart.yaml": "name: web\n" })).rejects.toThrow(
    /has a problem:\n.*component web: chart: helm is not on the PATH/,
  );
});

test("unquoted allowed values are one problem", async () => {
  await expect(buildWeb([], { parameters: { mode: { type: "string", enum: [true, false] } } })).rejects.toThrow(
    /has a problem:\n.*parameters.mode.enum: must be a string/,
  );
});
