// The real Helm installs a chart, and Keelson takes over.
import { join } from "node:path";
import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { pushRelease } from "../../../src/release/registry/push.ts";
import { toYaml } from "../../../src/yaml/parse.ts";
import { runningContainer } from "../../integration/cli/running.ts";
import { serveRegistry } from "../../support/registry.ts";
import { crd, scratchFolder, writeFiles, writeRelease } from "../../support/releases.ts";
import { canary, useTeam } from "../../support/team.ts";
import { webChart } from "./web-chart.ts";

const team = useTeam();
const { cluster, get, helm } = team;

const helmInstall = (name: string, chart: string, ...flags: string[]) =>
  helm("upgrade", "--install", name, chart, `--namespace=${name}`, "--create-namespace", "--wait=legacy", ...flags);
const helmReleases = async () => JSON.parse(await helm("list", "-A", "-o=json")).map(({ name }) => name);

/** The build pins this tag, as it does by default. Any image will do. */
async function taggedImage(): Promise<string> {
  const image = `${(await serveRegistry()).host}/web:1`;
  await pushRelease(writeRelease({ version: "1.0.0", files: {} }), image);
  return image;
}

async function build(version: string, charts: Record<string, string>): Promise<string> {
  const components = Object.entries(charts).map(([name, chart]) => ({
    name,
    runLevel: 50,
    namespace: name,
    chart,
    values: { domain: "${keelson.domain}" },
  }));
  const platform = {
    apiVersion: "keelson.dev/v1",
    kind: "Platform",
    parameters: { domain: { type: "string", default: "example" } },
    components: [{ name: "canary", runLevel: 0, manifests: "canary" }, ...components],
  };
  const source = writeFiles(scratchFolder(), [
    ["keelson.yaml", toYaml(platform)],
    ["canary/all.yaml", toYaml(canary)],
  ]);
  const dir = join(scratchFolder(), "release");
  const built = await team.run(
    "release",
    "build",
    `${source}/keelson.yaml`,
    `--version=${version}`,
    `--output-dir=${dir}`,
  );
  expect(built).toMatchObject({ code: 0 });
  return dir;
}

/** How often each hook of a Helm release has run, in the order of the phases. */
const hookRuns = (name: string) =>
  ["pre-install", "post-install", "pre-upgrade"].map((phase) => team.podsOf(`${name}-${phase}`).length);

const generatedValues = async () => [
  (await get({ ...kinds.secret, namespace: "web", name: "web" })).data,
  (await get({ ...kinds.secret, namespace: "web", name: "once" })).data,
  (await get({ ...kinds.validatingWebhooks, name: "web" })).webhooks[0].clientConfig,
];

test("Keelson takes over from Helm with no restart, new value or install hook, and retires its records", async () => {
  const image = await taggedImage();
  const [web, plain] = [webChart("1.0.0", image), webChart("1.0.0", image, { plain: true })];
  team.setOutcome("broken-post-install", "Failed");
  await Promise.all([
    helmInstall("web", web).then(() => helmInstall("web", web, "--set=extra=true")),
    helmInstall("older", webChart("0.9.0", image, { plain: true })),
    helmInstall("other", plain, "--no-hooks"),
    expect(helmInstall("broken", plain)).rejects.toThrow("broken-post-install"),
  ]);
  const [values, pods] = [await generatedValues(), team.podsOf("web").length];
  expect([hookRuns("web"), hookRuns("older"), hookRuns("broken")]).toEqual([
    [1, 1, 1],
    [1, 1, 0],
    [1, 1, 0],
  ]);
  const dir = await build("1.0.0", { web, older: plain, broken: plain });

  const { changes, ...preview } = await team.diff(dir);
  const namesOf = (some) => [...new Set(some.map(({ object }) => `${object.namespace}/${object.name}`))];
  expect(preview).toMatchObject({ code: 0, blockers: [], exemptions: [] });
  expect(namesOf(changes.filter(({ object }) => /-(pre|post)-/.test(object.name)))).toEqual([
    "broken/broken-pre-install",
    "broken/broken-post-install",
    "older/older-pre-upgrade",
  ]);
  expect(namesOf(changes.filter(({ restarts }) => restarts))).not.toContain("web/web");

  // The install is held by a hook, and its operator is killed there.
  team.setOutcome("broken-post-install", "Pending");
  const installing = team.run("install", dir, "--image=localhost/keelson", "--host-network", "--timeout=2m");
  const own = { ...kinds.pod, namespace: "openshift-cluster-version" };
  await expect.poll(async () => (await cluster.admin.list(own)).items).toHaveLength(1);
  const [pod]: any[] = (await cluster.admin.list(own)).items;
  await cluster.admin.patch(refOf(pod), { status: runningContainer() }, { subresource: "status" });
  const start = () =>
    team.start(undefined, { image: /=(.*)/.exec(pod.spec.containers[0].args[0])![1], args: team.trustFlags });
  const first = start();
  await expect.poll(() => hookRuns("broken")).toEqual([2, 2, 0]);
  expect(await team.run("helm", "retire")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has not completed"),
  });
  await first.stop("SIGKILL");
  await team.deleteLease();
  team.setOutcome("broken-post-install", "Succeeded");
  start();
  expect(await installing).toMatchObject({ code: 0, stdout: expect.stringMatching(/keelson helm retire\n$/) });
  expect([hookRuns("web"), hookRuns("older"), hookRuns("broken")]).toEqual([
    [1, 1, 1],
    [1, 1, 1],
    [2, 2, 0],
  ]);

  const flux = crd("helm.toolkit.fluxcd.io", "HelmRelease");
  flux.spec.versions[0].name = "v2";
  await cluster.admin.create(flux);
  const helmRelease = {
    apiVersion: "helm.toolkit.fluxcd.io/v2",
    kind: "HelmRelease",
    metadata: { namespace: "web", name: "web" },
  };
  await expect.poll(() => cluster.admin.apply(helmRelease)).toBeDefined();
  expect(await team.run("helm", "retire", "--dry-run")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Would retire web\/web\n.*not in Keelson's release.*\n +ConfigMap web\/extra\n/),
    stderr: expect.stringContaining("flux suspend helmrelease -n web web"),
  });
  expect(await helmReleases()).toEqual(["broken", "older", "other", "web"]);
  expect(await team.run("helm", "retire", "other")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("adopted no object"),
  });
  expect(await team.run("helm", "retire")).toMatchObject({ code: 0 });
  expect(await helmReleases()).toEqual(["other"]);
  await expect(helm("uninstall", "web", "--namespace=web")).rejects.toThrow("not found");

  await team.catchUp();
  expect(await generatedValues()).toEqual(values);
  expect([team.podsOf("web").length, team.podsOf("web-setup").length]).toEqual([pods, 1]);
  const workload = { ...kinds.deployment, namespace: "web", name: "web" };
  const imageOf = async () => (await get(workload)).spec.template.spec.containers[0].image;
  expect(await imageOf()).toBe(image);

  await team.succeed("helm", "restore", "web");
  expect(JSON.parse(await helm("get", "values", "web", "--namespace=web", "-o=json"))).toEqual({ extra: true });

  // The first restart that has a reason of its own also brings the pinned image.
  await team.succeed("values", "set", "domain=changed");
  await expect.poll(() => team.podsOf("web")).toHaveLength(pods + 1);
  expect(await imageOf()).toContain("@sha256:");
  expect(await generatedValues()).toEqual(values);
});
