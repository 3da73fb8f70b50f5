import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { buildReleased } from "../../support/released.ts";
import {
  annotated,
  configMap,
  crd,
  deployment,
  scratchFolder,
  writeFiles,
  writeRelease,
} from "../../support/releases.ts";
import { canary, useTeam } from "../../support/team.ts";
import { declaring } from "../../support/values.ts";
import { claim, hook, rendered, secret, statefulSet, task, webhooks } from "./objects.ts";

const team = useTeam();
const { cluster, get } = team;

let program: string;
beforeAll(() => void (program = buildReleased()));

test("the released Keelson applies nothing of a release that has values", async () => {
  const site = configMap("default", "site", { url: "${keelson.domain}" });
  const files = { ...declaring({ domain: { type: "string" } }), "0000_50_site_all.yaml": [site] };
  await team.createClusterVersion();
  const operator = team.start(writeRelease({ version: "1.0.0", files }), { program });
  const said = async () => operator.lines.join("\n") + JSON.stringify((await team.clusterVersion()).status);
  await expect.poll(said).toContain("release-values.json");
  expect(await get(site)).toBeUndefined();
});

test("upgrading from the released Keelson rewrites no object", async () => {
  const odd: any = deployment("default", "odd", {
    env: [
      { name: "A", value: "" },
      { name: "A", value: "1" },
    ],
    resources: {},
  });
  Object.assign(odd.spec, { strategy: {}, misspelt: true });
  const service = {
    ...kinds.service,
    metadata: { namespace: "default", name: "plain" },
    spec: { clusterIP: "", ports: [{ port: 80 }] },
  };
  const thing = {
    apiVersion: "released.example/v1",
    kind: "Thing",
    metadata: { namespace: "default", name: "loose" },
    spec: { a: { b: "" }, list: [1], empty: {} },
  };
  const [adoptedClaim, adoptedApp, scaled] = [
    claim("default", "adopted"),
    deployment("default", "adopted"),
    deployment("default", "scaled"),
  ];
  const adopted = [adoptedClaim, adoptedApp, webhooks("adopted", { namespaceSelector: { matchLabels: { a: "b" } } })];
  const running = annotated(task("running"), { "keelson.dev/wait": "false" });
  const objects = [
    canary,
    crd("released.example", "Thing"),
    ...adopted,
    odd,
    service,
    thing,
    scaled,
    claim("default", "bound"),
    statefulSet("db"),
    secret("blank", { key: "", password: "one" }),
    webhooks("plain"),
    task("finished", { ttlSecondsAfterFinished: 0 }),
    running,
    annotated(task("hook"), { "helm.sh/hook": "pre-upgrade", "helm.sh/hook-delete-policy": "hook-succeeded" }),
  ];
  for (const name of ["adopted", "bound", "db"]) await team.addVolume(name, name);
  for (const object of adopted) await cluster.admin.create(object, { fieldManager: "kubectl-create" });
  await team.expectBound(adoptedClaim);
  const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "scaled" };
  await cluster.admin.create({
    ...kinds.autoscaler,
    metadata: scaled.metadata,
    spec: { scaleTargetRef, maxReplicas: 5 },
  });
  team.setOutcome("running", "Running");
  const [source, dir] = [
    writeFiles(scratchFolder(), [["50-app/all.yaml", rendered(...objects)]]),
    join(scratchFolder(), "release"),
  ];
  execFileSync(
    process.execPath,
    [program, "release", "build", source, "--version=1.0.0", `--output-dir=${dir}`, "--no-pin"],
    { stdio: "pipe" },
  );
  await team.install(dir, { program });
  await expect.poll(() => get(task("finished"))).toBeUndefined();
  await expect.poll(async () => (await team.state()).stored).toHaveLength(1);
  await team.catchUp();
  expect(await team.verdicts()).toEqual([]);
  const seals = await Promise.all(
    [odd, thing, adoptedClaim].map(async (object) => (await get(object)).metadata.annotations["keelson.dev/applied"]),
  );
  expect(seals).toEqual(seals.map(() => expect.stringMatching(/:\w+$/)));

  const writes = team.watchWrites();
  await team.restartFrom(dir, { args: team.trustFlags });
  await expect.poll(async () => (await team.state()).operator).toBeDefined();
  await team.catchUp();
  expect((await team.diff(dir)).changes).toEqual([]);
  expect(writes()).toEqual(["patch customresourcedefinitions releasestates.keelson.dev"]);
  expect(await team.verdicts()).toEqual([]);

  const joining = [hook(task("joining"), "pre-install"), configMap("default", "joining")];
  await team.update(await team.publish("1.0.1", { "50-app": rendered(...objects.slice(1)), "60-new": joining }));
  expect(["finished", "running", "hook", "joining"].map((name) => team.podsOf(name).length)).toEqual([1, 1, 2, 1]);
});

test("the released Keelson takes over from this one whatever is set, and is not asked to roll back", async () => {
  const first = await team.build("2.0.0", {});
  await team.install(first);
  await team.update(await team.publish("2.0.1", {}));
  await expect.poll(async () => (await team.state()).stored).toHaveLength(2);
  await team.succeed("auto-rollback", "--after=1h");
  await team.succeed("suspend", "--reason=test", "--for=1h");

  await team.restartFrom(undefined, { program, image: "", args: ["--resume"] });
  await expect.poll(async () => Object.keys(await team.state())).not.toContain("operator");
  // The first may come before the operator has seen the canary, and then is not drift.
  await team.catchUp();
  await team.catchUp();
  await expect.poll(async () => (await team.state()).drift?.[0].object.name).toBe("canary");
  expect(await team.run("rollback")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("too old to roll back"),
  });
});
