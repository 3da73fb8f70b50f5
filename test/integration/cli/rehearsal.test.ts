import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { policyMetadata } from "../../../src/release/format/policy.ts";
import { keelson, keelsonPath } from "../../support/cli.ts";
import { annotated, clusterOperator, configMap, crd, deployment, job, namespace } from "../../support/releases.ts";
import { scratchFolder, writeRelease } from "../../support/releases.ts";

function release(version: string, files: Record<string, object[]>): string {
  const metadata = JSON.stringify({ kind: "cincinnati-metadata-v0", version, metadata: policyMetadata(false, true) });
  const named = Object.entries(files).map(([name, objects]) => [`0000_${name}_all.yaml`, objects]);
  return writeRelease({ version, files: { ...Object.fromEntries(named), "release-metadata": metadata } });
}

const withSpec = (object: any, spec: object) => ({ ...object, spec: { ...object.spec, ...spec } });
const custom = (apiVersion: string, kind: string, name: string, spec = {}) => ({
  apiVersion,
  kind,
  metadata: { namespace: "shop", name },
  spec,
});
const uses = (kind: "configMapRef" | "secretRef", name: string) => ({ envFrom: [{ [kind]: { name } }] });
const hook = (object: object, phase: string) => annotated(object, { "keelson.dev/hook": phase });

function database(replicas: number) {
  const template = {
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  const retention = { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } };
  return withSpec(
    { ...deployment("shop", "db"), kind: "StatefulSet" },
    { replicas, serviceName: "db", volumeClaimTemplates: [template], ...retention },
  );
}

/** What works in a cluster, though none of it has a server or a controller here. `port` is where its webhooks point. */
function sound(version: string, port: number): Record<string, object[]> {
  const clientConfig = { url: `https://127.0.0.1:${port}/` };
  const rules = [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"] }];
  const webhooks = [
    { name: "all.example.com", clientConfig, rules, admissionReviewVersions: ["v1"], sideEffects: "None" },
  ];
  const properties = {
    spec: { type: "object", properties: { size: { type: "integer" } } },
    status: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
  };
  const served = {
    served: true,
    schema: { openAPIV3Schema: { type: "object", properties } },
    subresources: { status: {} },
    additionalPrinterColumns: [
      { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    ],
  };
  const disks = withSpec(crd("example.com", "Disk"), {
    versions: [
      { ...served, name: "v1", storage: true },
      { ...served, name: "v2", storage: false },
    ],
    conversion: { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } },
  });
  const metrics = { group: "metrics.example.com", version: "v1", groupPriorityMinimum: 100, versionPriority: 100 };
  const { spec: pod } = job("shop", "check").spec.template;
  return {
    "10_base": [
      namespace("shop"),
      {
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: "ValidatingWebhookConfiguration",
        metadata: { name: "all" },
        webhooks,
      },
      disks,
      {
        apiVersion: "apiregistration.k8s.io/v1",
        kind: "APIService",
        metadata: { name: "v1.metrics.example.com" },
        spec: { ...metrics, service: { namespace: "shop", name: "metrics", port } },
      },
    ],
    "20_sound": [
      hook(job("shop", "migrate"), "pre-install,pre-upgrade"),
      hook(
        {
          apiVersion: "v1",
          kind: "Pod",
          metadata: { namespace: "shop", name: "check" },
          spec: { ...pod, serviceAccountName: "made" },
        },
        "post-upgrade",
      ),
      { ...deployment("shop", "agent", { ...uses("secretRef", "made-by-hook"), args: [version] }), kind: "DaemonSet" },
      custom("example.com/v2", "Disk", "converted", { size: version.length }),
    ],
    "20_operator": [deployment("shop", "operator", { args: [version] }), clusterOperator("shop", version)],
  };
}

describe("an update with many faults", () => {
  let connections = 0;
  const listener = createServer((socket) => void (connections++, socket.destroy()));
  const temporary = scratchFolder();
  let result: { code: number; findings: any[]; unchecked: any[] };
  let target: string;
  afterAll(() => void listener.close());

  beforeAll(async () => {
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const { port } = listener.address() as any;
    const relabelled = (app: string) => ({ ...deployment("shop", app), metadata: { namespace: "shop", name: "web" } });
    const role = (verb: string, namespace?: string) => ({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRole",
      metadata: { name: "twice", namespace },
      rules: [{ apiGroups: [""], resources: ["pods"], verbs: [verb] }],
    });
    const from = release("1.0.0", {
      ...sound("1.0.0", port),
      "20_db": [database(2)],
      "20_web": [relabelled("one")],
      "20_dropped": [configMap("shop", "dropped")],
      "20_old": [{ ...configMap("shop", "old"), data: { number: 1 } }],
    });
    target = release("1.0.10", {
      ...sound("1.0.10", port),
      "20_db": [database(1)],
      "20_web": [relabelled("two")],
      "20_kind": [{ ...configMap("shop", "loud"), kind: "CONFIGMAP" }],
      "20_type": [configMap("shop", "fine"), withSpec(deployment("shop", "quoted"), { replicas: "2" })],
      "20_effect": [deployment("shop", "innocent", uses("configMapRef", "behind"))],
      "20_hook": [
        hook(job("shop", "early", uses("configMapRef", "behind")), "pre-install"),
        configMap("shop", "behind"),
      ],
      "20_early": [deployment("shop", "early", uses("configMapRef", "late"))],
      "30_late": [configMap("shop", "late")],
      "30_cel": [
        annotated(custom("example.com/v1", "Disk", "cel"), { "keelson.dev/ready-when": 'status.phase == "Up"' }),
      ],
      "30_field": [deployment("shop", "typo", { imagePolicy: "Always" })],
      "30_custom": [custom("example.com/v1", "Disk", "typo", { sise: 1 })],
      "30_label": [{ ...configMap("shop", "label"), metadata: { namespace: "shop", name: "label", lables: {} } }],
      "30_undue": [hook(withSpec(job("shop", "undue"), { backoffLimit: -1 }), "pre-upgrade")],
      "30_aggregated": [custom("metrics.example.com/v1", "Sample", "one")],
      "30_nowhere": [configMap("nowhere", "lost")],
      "30_secure": [
        {
          ...namespace("secure"),
          metadata: { name: "secure", labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
        },
        deployment("secure", "root"),
      ],
      "30_pruned": [deployment("shop", "reader", uses("configMapRef", "dropped"))],
      "40_twin": [role("get"), role("list", "shop")],
    });
    const { code, stdout, stderr } = await keelson(
      ["release", "test", target, "--from", from, "-o", "json", "--timeout=4m"],
      { env: { TMPDIR: temporary } },
    );
    if (!stdout) throw new Error(stderr);
    result = { code, ...JSON.parse(stdout) };
  });

  const componentOf = ({ file }: any): string => file.split("_")[2];
  const about = (component: string) => result.findings.find((one) => componentOf(one) === component);

  test("has each of them reported by file, and nothing else", () => {
    expect(result.findings.map((one) => `${one.severity} ${one.reason} ${componentOf(one)}`)).toEqual([
      "error DataLoss db",
      "error Deadlock early",
      "error Deadlock hook",
      "error Refused kind",
      "warning Refused old",
      "error Refused type",
      "error Immutable web",
      "error UnknownField custom",
      "error UnknownField field",
      "error UnknownField label",
      "error Deadlock nowhere",
      "error Deadlock pruned",
      "warning Deadlock secure",
      "error Refused undue",
      "error WriteAtRest twin",
    ]);
    expect(result.code).toBe(1);
  });

  test.for([
    ["db", "PersistentVolumeClaim shop/data-db-1"],
    ["early", "without ConfigMap shop/late, which release-manifests/0000_30_late_all.yaml brings only afterwards"],
    ["kind", "no kind CONFIGMAP in v1"],
    ["old", "in 1.0.0: "],
    ["type", "spec.replicas"],
    ["web", "spec.selector is immutable"],
    ["custom", "spec.sise"],
    ["field", "spec.template.spec.containers[0].imagePolicy"],
    ["label", "metadata.lables"],
  ] as const)("names the cause in %s", ([component, cause]) => {
    expect(about(component).message).toContain(cause);
  });

  test("points at the object's line", () => {
    const { file, line } = about("type");
    expect(
      readFileSync(join(target, file), "utf8")
        .split("\n")
        .slice(line - 1, line + 1),
    ).toContain("kind: Deployment");
  });

  test("says what could not be played", () => {
    expect(result.unchecked.map(({ message }) => message.replace(/^\S+ \S+ /, ""))).toEqual([
      "has webhooks, which were not called",
      "has a conversion webhook, which was not called",
      "has a server, which was not called",
      "needs ServiceAccount shop/made, which something else must create",
      "needs Secret shop/made-by-hook, which something else must create",
      expect.stringContaining("v1.metrics.example.com has no server here"),
      expect.stringContaining("Disk.example.com shop/cel is not ready"),
    ]);
  });

  test("calls no webhook, and leaves no file", () => {
    expect([connections, readdirSync(temporary)]).toEqual([0, []]);
  });
});

const plain = () => release("1.0.0", { "10_base": [namespace("shop"), deployment("shop", "web")] });

test("a signal ends it with no answer, and leaves no file", async () => {
  const temporary = scratchFolder();
  const child = spawn(process.execPath, [keelsonPath, "release", "test", plain()], {
    env: { ...process.env, TMPDIR: temporary },
  });
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk).includes("Installing 1.0.0") && !child.killed && child.kill());
  const [code] = await once(child, "close");
  expect([code, stderr, readdirSync(temporary)]).toEqual([2, expect.stringContaining("error: interrupted"), []]);
});

test("a release that cannot be read is a finding, and an earlier one that cannot is no answer", async () => {
  const broken = writeRelease({ version: "1.0.0", files: { "0000_10_a_b.yaml": "a: [" } });
  expect(await keelson(["release", "test", broken])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("0000_10_a_b.yaml"),
  });
  expect(await keelson(["release", "test", plain(), "--from", broken])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--from: "),
  });
});
