import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { objectKey } from "../../../src/api/object.ts";
import { pushRelease } from "../../../src/release/registry/push.ts";
import { auditMark, requestsBy, writesBy } from "../../support/audit.ts";
import { serveRegistry } from "../../support/registry.ts";
import {
  annotated,
  configMap,
  crd,
  deployment,
  job,
  namespace,
  scratchFolder,
  writeFiles,
  writeRelease,
} from "../../support/releases.ts";
import { cosignKey, verificationConfigMap } from "../../support/signing.ts";
import { usePlatform } from "../../support/operator.ts";

const secret = (password: string) => ({
  ...kinds.secret,
  metadata: { namespace: "default", name: "login" },
  stringData: { password },
});
const role = (...verbs: string[]) => ({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRole",
  metadata: { name: "reader" },
  rules: [{ apiGroups: [""], resources: ["pods"], verbs }],
});
const custom = (kind: string, name: string, spec = {}) => ({
  apiVersion: "diff.example/v1",
  kind,
  metadata: { namespace: "default", name },
  spec,
});
const unawaited = (object: object) => annotated(object, { "keelson.dev/wait": "false" });

function gadgets(...fields: string[]) {
  const definition: any = crd("diff.example", "Gadget");
  const properties = Object.fromEntries(fields.map((field) => [field, { type: "string" }]));
  definition.spec.versions[0].schema.openAPIV3Schema = {
    type: "object",
    properties: { spec: { type: "object", properties } },
  };
  return definition;
}

const platform = usePlatform();
const { cluster, run } = platform;
async function diff(...args: string[]) {
  const { code, stdout, stderr } = await run("diff", ...args, "-o", "json");
  expect(stderr).toBe("");
  return { code, ...JSON.parse(stdout) };
}

test("diff lists what an update would do, without writing or showing a Secret value", async () => {
  const same = [configMap("default", "same"), crd("diff.example", "Relic")];
  const first = [
    gadgets("a"),
    custom("Gadget", "one", { a: "1" }),
    custom("Relic", "old"),
    configMap("default", "doomed"),
  ];
  const workloads = [
    deployment("default", "web"),
    deployment("default", "quiet", { resources: { limits: { cpu: "0.5" } } }),
  ];
  const before = writeRelease({
    version: "1.0.0",
    files: { "0000_10_a_a.yaml": [...same, ...first, secret("hunter2"), role("get")], "0000_20_b_a.yaml": workloads },
  });
  await platform.install(before);
  const after = writeRelease({
    version: "1.1.0",
    files: {
      "0000_10_a_a.yaml": [
        ...same,
        gadgets("a", "b"),
        custom("Gadget", "one", { a: "1", b: "2" }),
        secret("hunter3"),
        role("get", "delete"),
      ],
      "0000_20_b_a.yaml": [
        deployment("default", "web", { image: "registry.example/web:2" }),
        deployment("default", "quiet", { resources: { limits: { cpu: "500m" } } }),
        annotated(configMap("default", "doomed"), { "release.openshift.io/delete": "true" }),
        namespace("fresh"),
        annotated(configMap("fresh", "extra"), { "capability.openshift.io/name": "Extras" }),
      ],
    },
  });
  const mark = auditMark(cluster.sandbox);
  const report = await diff(after);
  expect(report).toMatchObject({ code: 0, blockers: [], newCapabilities: ["Extras"], unchanged: 3 });
  expect(report.unchecked).toEqual([
    "2 images (registry.example/quiet:1 and 1 more): the release is not in a registry yet",
    expect.stringMatching(/^ConfigMap fresh\/extra cannot be tried until/),
  ]);
  expect(report.leftovers.map(objectKey)).toEqual(["Relic.diff.example default/old"]);
  expect(report.changes).toMatchObject([
    { action: "Change", runLevel: "10", object: { name: "gadgets.diff.example" } },
    { object: { name: "one" }, fields: [{ path: "spec.b", after: "2" }] },
    { object: { name: "login" }, fields: [{ path: "data.password", before: "(masked)", after: "(masked)" }] },
    { object: { name: "reader" }, permissions: ["delete on pods"] },
    {
      runLevel: "20",
      restarts: true,
      fields: [{ path: "spec.template.spec.containers[main].image", after: "registry.example/web:2" }],
    },
    { action: "Delete", object: { name: "doomed" } },
    { action: "Create", object: { name: "fresh" } },
    { action: "Create", object: { name: "extra" } },
  ]);

  const { stdout } = await run("diff", after, "--fields");
  expect(stdout).toContain('.image: "registry.example/web:1" -> "registry.example/web:2"\n');
  expect(stdout).toContain('spec.b: added "2"\n');
  expect(stdout).toContain("Workloads that restart\n  Deployment.apps default/web\n");
  expect(stdout).toContain(
    "2 to create, 5 to change, 1 to delete, 3 unchanged. Nothing that was checked blocks the update.",
  );
  expect(stdout + JSON.stringify(report)).not.toMatch(new RegExp(`hunter|${btoa("hunter")}`));
  expect(writesBy(cluster.sandbox, "admin", mark).filter(({ uri }) => !uri.includes("dryRun=All"))).toEqual([]);
  expect(requestsBy(cluster.sandbox, "admin", mark).filter(({ name }) => name === "same")).toEqual([]);
});

test("diff reports every blocker at once", async () => {
  const [key, registry] = [cosignKey(), await serveRegistry()];
  const trust = { ...verificationConfigMap({ team: key.publicKey }) };
  trust.metadata = { ...trust.metadata, namespace: "default" };
  const jobs = (image: string) => [
    unawaited(job("default", "fixed", { image })),
    annotated(unawaited(job("default", "renewed", { image })), { "keelson.dev/recreate": "true" }),
  ];
  await platform.install(writeRelease({ version: "1.0.0", files: { "a.yaml": [trust, ...jobs("one")] } }));
  await expect.poll(async () => (await platform.state()).stored).toHaveLength(1);
  const broken = [
    custom("Absent", "a"),
    custom("Absent", "b"),
    configMap("nowhere", "a"),
    configMap("default", "Not_A_Name"),
    { ...configMap("default", "mistyped"), data: { port: 80 } },
    { ...secret(""), data: { key: "hunter2 is not base64" } },
  ];
  const after = writeRelease({ version: "1.2.0", files: { "a.yaml": [...jobs("two"), ...broken] } });
  const { image } = await pushRelease(after, `${registry.host}/release:1.2.0`);

  const report = await diff(image);
  expect(report).toMatchObject({
    code: 1,
    unchecked: ["1 image (two): docker.io does not hold the release"],
    waivable: ["ClusterVersionGiantHop"],
  });
  expect(report.blockers).toMatchObject([
    { reason: "Signature", message: expect.stringContaining("is not signed by verifier-public-key-team") },
    { reason: "Precondition", message: expect.stringContaining("MultipleMinorVersionsUpdate") },
    { reason: "MissingAPI", objects: [{ name: "a" }, { name: "b" }] },
    { reason: "MissingNamespace", message: expect.stringContaining("namespace nowhere") },
    { reason: "ImmutableField", objects: [{ name: "fixed" }], message: expect.stringContaining("spec.template") },
    { reason: "Invalid", objects: [{ name: "Not_A_Name" }] },
    { reason: "Invalid", message: expect.stringMatching(/mistyped.*cannot unmarshal number/) },
    { reason: "Invalid", objects: [{ name: "login" }] },
  ]);
  expect(JSON.stringify(report)).not.toContain("hunter");
  expect(report.changes[1]).toMatchObject({ action: "Recreate", fields: [{ before: "one", after: "two" }] });
  await key.sign(image);
  expect((await diff(image)).signature).toEqual({ state: "Verified", message: "signed by verifier-public-key-team" });

  const sound = writeRelease({ version: "1.0.1", files: { "a.yaml": [trust] } });
  const next = await pushRelease(sound, `${registry.host}/release:1.0.1`);
  registry.intercept = ({ url }, response) =>
    /referrers|sha256-\w+(\.sig)?$/.test(url) && response.writeHead(503, { "retry-after": "3600" }).end();
  expect(await diff(next.image)).toMatchObject({ code: 2, blockers: [], signature: { state: "Unknown" } });
});

test("with read-only rights, diff computes the differences and lists the dry runs that it could not make", async () => {
  const release = (version: string, container: object) =>
    writeRelease({ version, files: { "a.yaml": [deployment("default", "viewed", container)] } });
  await platform.install(release("1.0.0", { args: ["old"] }));
  const { admin, sandbox } = cluster;
  const account = { kind: "ServiceAccount", namespace: "default", name: "viewer" };
  const viewer = { ...role(), metadata: { name: "viewer" } };
  await admin.create({ apiVersion: "v1", kind: account.kind, metadata: { name: account.name } });
  await admin.create({ ...viewer, rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] }] });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "viewer" };
  await admin.create({ ...viewer, kind: "ClusterRoleBinding", rules: undefined, roleRef, subjects: [account] });
  const tokens = "/api/v1/namespaces/default/serviceaccounts/viewer/token";
  const { status }: any = await admin.requests.json("POST", tokens, { body: { spec: {} } });
  const config = readFileSync(sandbox.kubeconfig, "utf8").replace(sandbox.token, status.token);
  const kubeconfig = join(writeFiles(scratchFolder(), [["config", config]]), "config");

  const report = await diff(release("1.0.1", { command: ["new"] }), `--kubeconfig=${kubeconfig}`);
  expect(report.unchecked).toEqual([
    expect.stringContaining("not in a registry yet"),
    expect.stringMatching(/default\/viewed could not be tried: .*forbidden/),
  ]);
  expect(report.changes[0].fields).toEqual([
    { path: "spec.template.spec.containers[main].args", before: ["old"] },
    { path: "spec.template.spec.containers[main].command", after: ["new"] },
  ]);
});

test("diff previews a first install when no release has been accepted", async () => {
  await platform.createClusterVersion();
  const first = writeRelease({ version: "1.0.0", files: { "a.yaml": [configMap("default", "first")] } });
  const { image } = await pushRelease(first, `${(await serveRegistry()).host}/release:1.0.0`);
  expect(await diff(image)).toMatchObject({ from: { version: "" }, unchecked: [], changes: [{ action: "Create" }] });
});

test("diff exits with 2, and one line, when it cannot answer", async () => {
  expect(await run("diff", ".")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: .* is not a release.*\n$/),
  });
  expect(await run("diff")).toMatchObject({ code: 2, stderr: expect.stringContaining("missing required argument") });
});
