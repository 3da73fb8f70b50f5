import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { objectKey } from "../../src/api/object.ts";
import { auditMark, writesBy } from "../support/audit.ts";
import { scratchFolder } from "../support/releases.ts";
import { useTeam } from "../support/team.ts";

// None of the add-ons' programs runs here, so their webhooks could not answer.
const options = {
  apiServerArgs: ["--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook"],
};
const [team, other] = [useTeam(options), useTeam(options)];
const { cluster, get } = team;

/** Every word of the YAML that starts with one of the add-ons' registries or accounts and has a tag, by no rule of the build's. */
function expectAllImagesListed(dir: string, count: number) {
  const read = (name: string) => readFileSync(join(dir, "release-manifests", name), "utf8");
  const manifests = readdirSync(join(dir, "release-manifests")).filter((name) => name.endsWith(".yaml"));
  const pattern = /(?:quay\.io|ghcr\.io|docker\.io|registry\.k8s\.io|longhornio|grafana)\/[\w/-]+:[\w.@:-]+/g;
  const written = new Set(manifests.flatMap((name) => read(name).match(pattern) ?? []));
  const listed = JSON.parse(read("image-references")).spec.tags.map(({ from }) => from.name);
  expect(listed.toSorted()).toEqual([...written].toSorted());
  expect(listed).toHaveLength(count);
}

async function build(set: string, version: string, images: number): Promise<string> {
  const file = fileURLToPath(new URL(`../../../shared/addons/${set}/keelson.yaml`, import.meta.url));
  const dir = join(scratchFolder(), "release");
  const built = await team.run("release", "build", file, `--version=${version}`, `--output-dir=${dir}`, "--no-pin");
  expect(built).toMatchObject({ code: 0, stderr: expect.not.stringContaining("pinned") });
  expectAllImagesListed(dir, images);
  expect(await team.run("release", "lint", dir)).toMatchObject({ code: 0 });
  return team.push(dir);
}

const valueFlags = (domain: string) => [`--set=domain=${domain}`, `--set=dnsToken=token-of-${domain}`];

async function install(on: typeof team, image: string, domain: string) {
  await on.addVolume("dashboards", "longhorn");
  const flags = [
    "--image=127.0.0.1:1/keelson",
    "--host-network",
    ...team.trustFlags,
    ...valueFlags(domain),
    "--no-wait",
  ];
  await on.succeed("install", image, ...flags);
  const operator = on.start(undefined, { image });
  // cert-manager's CRD shows a Ready condition, so the install waits for the issuer.
  const unready = async () => (await on.verdicts()).find(({ reason }) => reason === "ResourceNotReady");
  await expect.poll(unready, { timeout: 240_000 }).toMatchObject({ object: { kind: "ClusterIssuer" } });
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  await on.cluster.admin.patch((await unready()).object, { status }, { subresource: "status" });
  expect(await on.run("update", "--timeout=4m")).toMatchObject({ code: 0 });
  return operator;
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

const ingress = named({ apiVersion: "networking.k8s.io/v1", kind: "Ingress" }, "grafana", "grafana");
const site = named(kinds.configMap, "default", "site");
const dropped = named(kinds.configMap, "default", "dropped-later");

async function valuesIn({ get }: typeof team) {
  return {
    password: atob((await get(login)).data["admin-password"]),
    token: atob((await get(named(kinds.secret, "cert-manager", "dns-token"))).data.token),
    host: (await get(ingress)).spec.rules[0].host,
    site: (await get(site)).data,
    replicas: (await get(named(kinds.deployment, "cert-manager", "cert-manager"))).spec.replicas,
  };
}

/** Once a deleted object is back, the operator has dealt with what came before. */
const catchUp = () => team.catchUp(site);

test("one release of eight real add-ons is installed and updated on two clusters, with nothing lost", async () => {
  const [first, second] = await Promise.all([build("a", "1.0.0", 39), build("b", "1.1.0", 39)]);
  const runs = (...jobs: string[]) => jobs.map((job) => team.podsOf(job).length);
  const jobs = [
    "cert-manager-startupapicheck",
    "ingress-nginx-admission-create",
    "ingress-nginx-admission-patch",
    "longhorn-pre-upgrade",
    "longhorn-post-upgrade",
  ];
  expect(await team.diff(first, ...valueFlags("one.example"))).toMatchObject({ code: 0, mode: "Installing" });

  const [operator] = await Promise.all([install(team, first, "one.example"), install(other, first, "two.example")]);
  const values = await Promise.all([team, other].map(valuesIn));
  expect(values).toEqual(
    ["one.example", "two.example"].map((domain) => ({
      password: expect.stringMatching(/^[A-Za-z\d]{40}$/),
      token: `token-of-${domain}`,
      host: `grafana.${domain}`,
      site: { url: `https://${domain}/`, "start.sh": 'echo "${HOME} and ${domain} belong to the shell"' },
      replicas: 2,
    })),
  );
  expect(values[0]!.password).not.toBe(values[1]!.password);
  expect(runs(...jobs)).toEqual([1, 1, 1, 0, 0]);
  const { items: deployments } = await cluster.admin.list(kinds.deployment);
  expect(deployments.filter(({ status }: any) => !status.availableReplicas)).toEqual([]);
  await team.expectBound(claim);
  const whileOthersWrite = team.watchWrites(site);
  await playControllers();
  await catchUp();
  expect(whileOthersWrite()).toEqual([]);
  const before = await whatOthersWrote();

  const preview = await team.diff(second);
  expect(preview).toMatchObject({ code: 0, dataLoss: [] });
  const duringUpdate = auditMark(cluster.sandbox);
  await Promise.all([team.update(second), other.update(second)]);
  expect(await Promise.all([team, other].map(valuesIn))).toEqual(values);
  expect(runs(...jobs)).toEqual([1, 2, 2, 1, 1]);
  expect(await whatOthersWrote()).toEqual(before);
  expect([await get(dropped), await other.get(dropped)]).toEqual([undefined, undefined]);
  expect((await cluster.admin.list(kinds.job)).items).toEqual([]);
  const deleted = writesBy(cluster.sandbox, "operator", duringUpdate).filter(({ verb }) => verb === "delete");
  const listed = preview.changes
    .filter(({ action }) => action === "Delete" || action === "Prune")
    .map(({ object }) => object.name);
  // These Jobs have a TTL of zero, so the TTL controller may delete them before the operator does.
  const expiring = ["ingress-nginx-admission-create", "ingress-nginx-admission-patch"];
  const withoutExpiring = (names: string[]) => names.filter((name) => !expiring.includes(name)).toSorted();
  expect(listed).toEqual(expect.arrayContaining([...expiring, "dropped-later"]));
  expect(withoutExpiring(deleted.map(({ name = "" }) => name))).toEqual(withoutExpiring(listed));

  const atRest = team.watchWrites(site);
  await catchUp();
  await team.restartFrom(undefined, { image: first });
  await catchUp();
  const { changes, leftovers } = await team.diff(second);
  expect({ changes, leftovers: leftovers.map(objectKey) }).toEqual({
    changes: [],
    leftovers: preview.leftovers.map(objectKey),
  });
  expect(await team.run("explain")).toMatchObject({ code: 0 });
  expect(atRest()).toEqual([]);
  const state = await team.state();
  expect(state.drift.filter(({ object }) => object.name !== "site")).toEqual([]);

  const shown = JSON.stringify([operator.lines, preview, state, await team.succeed("values")]);
  const secrets = [values[0]!.password, values[0]!.token].flatMap((secret) => [secret, btoa(secret)]);
  expect(secrets.filter((secret) => shown.includes(secret))).toEqual([]);
});
