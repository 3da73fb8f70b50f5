import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { objectKey } from "../../src/api/object.ts";
import { toYaml } from "../../src/yaml/parse.ts";
import { auditMark, writesBy } from "../support/audit.ts";
import { namespace, scratchFolder, writeFiles } from "../support/releases.ts";
import { canary, keepCommands, useTeam } from "../support/team.ts";

// None of the add-ons' programs runs here, so their webhooks could not answer.
const team = useTeam({
  apiServerArgs: ["--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook"],
});
const { cluster, get } = team;

const charts = [
  { level: 10, name: "cert-manager", namespace: "cert-manager", values: ["crds.enabled=true"] },
  { level: 20, name: "longhorn", namespace: "longhorn-system" },
  { level: 30, name: "cloudnative-pg", namespace: "cnpg" },
  { level: 30, name: "ingress-nginx", namespace: "ingress-nginx" },
  { level: 30, name: "keda", namespace: "keda" },
  {
    level: 60,
    name: "grafana",
    namespace: "grafana",
    values: ["persistence.enabled=true", "persistence.storageClassName=longhorn"],
  },
];
const folders = ["05-prometheus-crds", "20-metallb", "40-site", "50-kube-prometheus"];

async function build(set: string, version: string): Promise<string> {
  const root = fileURLToPath(new URL(`../../../shared/addons/${set}`, import.meta.url));
  const base = [canary, ...charts.map((chart) => namespace(chart.namespace))].map(toYaml).join("---\n");
  const rendered = charts.map(({ level, name, namespace, values = [] }): [string, string] => {
    const args = ["template", name, join(root, name), `--namespace=${namespace}`, "--include-crds"];
    const options = { encoding: "utf8", maxBuffer: 2 ** 26, stdio: "pipe" } as const;
    return [
      `${level}-${name}/chart.yaml`,
      execFileSync("helm", [...args, ...values.map((one) => `--set=${one}`)], options),
    ];
  });
  const dir = join(scratchFolder(), "release");
  const built = await team.run(
    "release",
    "build",
    writeFiles(scratchFolder(), [["00-base/all.yaml", base], ...rendered]),
    ...folders.map((label) => `${label}=${join(root, label.slice(3))}`),
    ...charts.map((chart) => `--namespace=${chart.name}=${chart.namespace}`),
    `--version=${version}`,
    `--output-dir=${dir}`,
    "--no-pin",
  );
  expect(built).toMatchObject({ code: 0 });
  expect(await team.run("release", "lint", dir)).toMatchObject({ code: 0 });
  return dir;
}

const named = (kind: object, namespace: string | undefined, name: string) => ({
  ...kind,
  metadata: { namespace, name },
});
const login = named(kinds.secret, "grafana", "grafana");
const claim = named(kinds.claim, "grafana", "grafana");
const admission = named(kinds.validatingWebhooks, undefined, "ingress-nginx-admission");
const certificate = named(kinds.secret, "metallb-system", "metallb-webhook-cert");
const nodes = named(kinds.crd, undefined, "nodes.longhorn.io");

/** What the add-ons' own programs would write. */
async function playControllers() {
  const aks = { key: "kubernetes.azure.com/managedby", operator: "NotIn", values: ["aks"] };
  for (const kind of [kinds.validatingWebhooks, kinds.mutatingWebhooks])
    for (const configuration of (await cluster.admin.list(kind)).items)
      await team.edit(configuration, ({ webhooks }) => {
        for (const { clientConfig, namespaceSelector } of webhooks) {
          clientConfig.caBundle = btoa("a bundle");
          namespaceSelector.matchExpressions = [...(namespaceSelector.matchExpressions ?? []), aks];
        }
      });
  await team.patch(certificate, { data: { "tls.crt": btoa("a certificate") } });
  await team.patch(nodes, {
    spec: { conversion: { webhook: { clientConfig: { caBundle: btoa(cluster.sandbox.ca) } } } },
  });
}

async function whatOthersWrote() {
  const [{ data }, { metadata, spec }, { webhooks }] = [await get(login), await get(claim), await get(admission)];
  return {
    password: data["admin-password"],
    claim: [metadata.uid, spec.volumeName],
    webhook: [webhooks[0].clientConfig.caBundle, webhooks[0].namespaceSelector],
    certificate: (await get(certificate)).data,
    conversion: (await get(nodes)).spec.conversion,
  };
}

test("eight real add-ons go through an install and an update with nothing lost", async () => {
  const [first, second] = [await build("a", "1.0.0"), await team.push(await build("b", "1.1.0"))];
  await team.addVolume("dashboards", "longhorn");
  const runs = (...jobs: string[]) => jobs.map((job) => team.podsOf(job).length);
  const jobs = [
    "cert-manager-startupapicheck",
    "ingress-nginx-admission-create",
    "ingress-nginx-admission-patch",
    "longhorn-pre-upgrade",
    "longhorn-post-upgrade",
  ];
  expect(await team.diff(first)).toMatchObject({ code: 0, mode: "Installing" });

  await team.begin(first);
  // cert-manager's CRD shows a Ready condition, so the install waits for the issuer.
  const unready = async () =>
    (await team.state())?.rollout?.verdicts.find(({ reason }) => reason === "ResourceNotReady");
  await expect.poll(unready, { timeout: 240_000 }).toMatchObject({ object: { kind: "ClusterIssuer" } });
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  await cluster.admin.patch((await unready()).object, { status }, { subresource: "status" });
  expect(await team.run("update", "--timeout=4m")).toMatchObject({ code: 0 });
  expect(runs(...jobs)).toEqual([1, 1, 1, 0, 0]);
  const { items: deployments } = await cluster.admin.list(kinds.deployment);
  expect(deployments.filter(({ status }: any) => !status.availableReplicas)).toEqual([]);
  await team.expectBound(claim);
  const whileOthersWrite = team.watchWrites();
  await playControllers();
  await team.catchUp();
  expect(whileOthersWrite()).toEqual([]);
  const before = await whatOthersWrote();

  const refusal = await team.expectRefused(second);
  const commands = keepCommands(refusal);
  expect(commands).toEqual(["keelson exempt Secret grafana/grafana data.admin-password"]);
  expect(refusal).not.toContain(before.password);
  await team.run("update", "--clear");
  await team.paste(commands[0]!);
  const preview = await team.diff(second);
  expect(preview).toMatchObject({ code: 0, dataLoss: [] });

  const duringUpdate = auditMark(cluster.sandbox);
  await team.update(second);
  expect(runs(...jobs)).toEqual([1, 2, 2, 1, 1]);
  expect(await whatOthersWrote()).toEqual(before);
  expect((await cluster.admin.list(kinds.job)).items).toEqual([]);
  const deleted = writesBy(cluster.sandbox, "operator", duringUpdate).filter(({ verb }) => verb === "delete");
  const listed = preview.changes.filter(({ action }) => action === "Delete").map(({ object }) => object.name);
  // These Jobs have a TTL of zero, so the TTL controller may delete them before the operator does.
  const expiring = ["ingress-nginx-admission-create", "ingress-nginx-admission-patch"];
  const withoutExpiring = (names: string[]) => names.filter((name) => !expiring.includes(name)).toSorted();
  expect(listed).toEqual(expect.arrayContaining(expiring));
  expect(withoutExpiring(deleted.map(({ name = "" }) => name))).toEqual(withoutExpiring(listed));

  const atRest = team.watchWrites();
  await team.catchUp();
  await team.restartFrom(first, { args: team.trustFlags });
  await team.catchUp();
  const { changes, leftovers } = await team.diff(second);
  expect({ changes, leftovers: leftovers.map(objectKey) }).toEqual({
    changes: [],
    leftovers: preview.leftovers.map(objectKey),
  });
  expect(await team.run("explain")).toMatchObject({ code: 0 });
  expect(atRest()).toEqual([]);
  expect((await team.state()).drift.filter(({ object }) => object.name !== "canary")).toEqual([]);
});
