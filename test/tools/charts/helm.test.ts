// The real Helm is the oracle: it and Keelson get the same chart, each in a namespace of its own.
import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { toYaml } from "../../../src/yaml/parse.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { annotated, configMap, crd, namespace, scratchFolder, writeFiles } from "../../support/releases.ts";
import { canary, useTeam } from "../../support/team.ts";
import { secret, task } from "./objects.ts";

const team = useTeam();
const { cluster, helm } = team;

const hook = (object: any, phases: string, weight?: string, policy?: string) =>
  annotated(object, {
    "helm.sh/hook": phases,
    ...(weight && { "helm.sh/hook-weight": weight }),
    ...(policy && { "helm.sh/hook-delete-policy": policy }),
  });
const account = (name: string) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name } });
const pod = (name: string) => ({ ...kinds.pod, metadata: { name }, spec: task(name).spec.template.spec });
const everyPhase = "pre-install, pre-upgrade,Post-Install,post-upgrade";

function chartOf(group: string, objects: any[]): string {
  const templates = objects.map((object, index): [string, string] => [
    `templates/${String(objects.length - index).padStart(2, "0")}.yaml`,
    toYaml({ ...object, metadata: { ...object.metadata, namespace: undefined } }).replace(
      "RANDOM",
      "{{ randAlphaNum 16 | quote }}",
    ),
  ]);
  const description = toYaml({ apiVersion: "v2", name: "chart", version: "1.0.0" });
  return writeFiles(scratchFolder(), [
    ["Chart.yaml", description],
    ["crds/thing.yaml", toYaml(crd(group, "Thing"))],
    ...templates,
  ]);
}

/** Runs `act`, and returns the first write to each object and each deletion, in order, and what is left. */
async function observe(user: string, space: string, act: () => Promise<unknown>) {
  const mark = auditMark(cluster.sandbox);
  await act();
  const present = new Set<string>();
  const order = writesBy(cluster.sandbox, user, mark)
    .filter(
      (write) => write.namespace === space && write.code < 300 && !write.subresource && !write.uri.includes("dryRun"),
    )
    .filter(({ name = "" }) => /^x-[a-z]+$/.test(name))
    .flatMap(({ verb, resource, name }) => {
      const object = `${resource}/${name}`;
      const isRun = ["jobs", "pods"].includes(resource!);
      if (verb === "delete") return present.delete(object) || isRun ? [`delete ${object}`] : [];
      return present.has(object) ? [] : (present.add(object), [`write ${object}`]);
    });
  const left = [kinds.job, kinds.pod, kinds.configMap, kinds.secret, account("")].map(async ({ apiVersion, kind }) => {
    const { items } = await cluster.admin.list({ apiVersion, kind, namespace: space });
    return items
      .filter(({ metadata }) => /^x-[a-z]+$/.test(metadata.name) && !metadata.deletionTimestamp)
      .map(({ metadata }) => `${kind} ${metadata.name}`);
  });
  return { order, left: (await Promise.all(left)).flat() };
}

/** `--output-dir` spreads the chart over files whose names say nothing of the order. */
async function release(chart: string, space: string, version: string, toFolder: boolean): Promise<string> {
  const [source, dir] = [scratchFolder(), `${scratchFolder()}/release`];
  const output = await helm(
    "template",
    "x",
    chart,
    `--namespace=${space}`,
    "--include-crds",
    ...(toFolder ? [`--output-dir=${source}/50-x`] : []),
  );
  writeFiles(source, [["00-canary/all.yaml", toYaml(canary)]]);
  if (!toFolder) writeFiles(source, [["50-x/all.yaml", output]]);
  const flags = [`--version=${version}`, `--output-dir=${dir}`, "--no-pin", `--namespace=${space}`];
  expect(await team.run("release", "build", source, ...flags)).toMatchObject({ code: 0 });
  return dir;
}

test.each([false, true])(
  "hooks run as in Helm, in an install, two updates and a rollback (from a folder: %s)",
  async (toFolder) => {
    const [theirs, ours] = [`helm-${toFolder}`, `keelson-${toFolder}`];
    for (const name of [theirs, ours]) await cluster.admin.create(namespace(name));
    const chart = (group: string) =>
      chartOf(group, [
        configMap("", "x-main", { value: "RANDOM" }),
        hook(secret("x-key", { key: "RANDOM" }), "pre-install"),
        hook(task("x-backup"), "pre-upgrade"),
        hook(task("x-schema"), "post-install,pre-upgrade", "5"),
        hook(task("x-early"), everyPhase, "-10", "hook-succeeded"),
        hook(account("x-early"), everyPhase, "-10", "before-hook-creation,hook-succeeded"),
        hook(task("x-odd"), "pre-install", "heavy"),
        hook(task("x-twice"), "pre-upgrade,post-upgrade", "10"),
        hook(pod("x-pod"), "post-install,post-upgrade", "9"),
        hook({ apiVersion: `${group}/v1`, kind: "Thing", metadata: { name: "x-thing" } }, "pre-install", "-20"),
        hook(task("x-restore"), "pre-rollback", "1", "hook-succeeded"),
        hook(task("x-check"), "post-upgrade,post-rollback", "11"),
        hook(task("x-wipe"), "pre-delete"),
        hook(pod("x-test"), "test"),
      ]);
    const [forHelm, forKeelson] = [chart(`${theirs}.example`), chart(`${ours}.example`)];
    const key = async () => (await cluster.admin.get({ ...kinds.secret, namespace: ours, name: "x-key" }))!["data"];

    const first = await release(forKeelson, ours, "1.0.0", toFolder);
    const installed = await observe("admin", theirs, () =>
      helm("install", "x", forHelm, `--namespace=${theirs}`, "--wait=legacy"),
    );
    expect(installed.order).toContain("write jobs/x-schema");
    expect(await observe("operator", ours, () => team.install(first))).toEqual(installed);
    const before = await key();
    for (const version of ["1.0.1", "1.0.2"]) {
      const image = await team.push(await release(forKeelson, ours, version, toFolder));
      const upgraded = await observe("admin", theirs, () =>
        helm("upgrade", "x", forHelm, `--namespace=${theirs}`, "--wait=legacy"),
      );
      expect(await observe("operator", ours, () => team.update(image))).toEqual(upgraded);
    }
    const rolledBack = await observe("admin", theirs, () =>
      helm("rollback", "x", `--namespace=${theirs}`, "--wait=legacy"),
    );
    expect(rolledBack.order).toContain("write jobs/x-restore");
    expect(await observe("operator", ours, () => team.succeed("rollback", "--wait"))).toEqual(rolledBack);
    expect(await key()).toEqual(before);
  },
);

test("a failed hook leaves what it leaves in Helm", async () => {
  for (const name of ["helm-failed", "keelson-failed"]) await cluster.admin.create(namespace(name));
  const chart = chartOf("failed.example", [
    configMap("", "x-main"),
    hook(account("x-gone"), "pre-install", "1", "hook-succeeded"),
    hook(account("x-stays"), "pre-install", "2", "hook-failed"),
    hook(task("x-fails"), "pre-install", "3", "hook-failed"),
    hook(task("x-never"), "pre-install", "4"),
  ]);
  team.setOutcome("x-fails", "Failed");
  const install = () => helm("install", "x", chart, "--namespace=helm-failed", "--wait=legacy");
  const { left } = await observe("admin", "helm-failed", () => expect(install()).rejects.toThrow("x-fails"));
  expect(left).toEqual(["ServiceAccount x-stays"]);
  await team.begin(await release(chart, "keelson-failed", "1.0.0", false));
  await team.expectVerdict("x-fails", "JobFailed");
  await expect.poll(async () => (await observe("operator", "keelson-failed", async () => {})).left).toEqual(left);
});
