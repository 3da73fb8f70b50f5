// Against upstream's real operator, on the real releases. Run it with `npm run test:takeover`.
import { existsSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { loadPayload } from "../../bench/prepare.ts";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { upstreamDeployment } from "../../src/api/operator-refs.ts";
import { restartName } from "../../src/api/restarts.ts";
import { servingCertRef } from "../../src/cli/install/takeover/deployment.ts";
import { managedLabel } from "../../src/desired/stamp.ts";
import { deployment } from "../support/releases.ts";
import { addToleration, home } from "../support/upstream.ts";
import { slowly, startRealCluster } from "./takeover-cluster.ts";
import { compare } from "./takeover-differences.ts";

const upstream = process.env["UPSTREAM_OPERATOR"] ?? "";
const drifted = deployment("openshift-dns-operator", "dns-operator");
const payload = (name: string) =>
  loadPayload(fileURLToPath(new URL(`../../../shared/payloads/${name}`, import.meta.url)));

beforeAll(() => {
  if (!existsSync(upstream)) throw new Error("set UPSTREAM_OPERATOR to the path of a cluster-version-operator binary");
  if (
    Object.values(networkInterfaces())
      .flat()
      .some((address) => !address?.internal)
  )
    throw new Error("upstream's defaults name real hosts: use `npm run test:takeover`, which leaves it only loopback");
});

type Difference = ReturnType<typeof compare>[number];

/** Upstream writes through Go structs, which add and drop zero values, and it fills in defaults of OpenShift's APIs. */
function isOnlySpelling({ key, path, ours, theirs }: Difference): boolean {
  const both = JSON.stringify([ours, theirs]);
  return [
    [/^ImageStream\./, /^spec\.tags\.\d+\.(annotations|generation)$/, "[null,null]"],
    [/^ImageStream\./, /^spec\.tags\.\d+\.referencePolicy$/, '[null,{"type":""}]'],
    [/^ImageStream\./, /^spec\.lookupPolicy$/, '[null,{"local":false}]'],
    [/^SecurityContextConstraints\./, /\.ranges\.\d+\.min$/, "[0,null]"],
    [/^SecurityContextConstraints\./, /^allowPrivilegeEscalation$/, "[null,true]"],
    [/^SecurityContextConstraints\./, /^(users|groups)$/, "[null,null]"],
    [/^SecurityContextConstraints\./, /^(fsGroup|supplementalGroups)$/, "[null,{}]"],
    [/^OperatorGroup\./, /^spec\.upgradeStrategy$/, '[null,"Default"]'],
  ].some(([kind, field, values]: any) => kind.test(key) && field.test(path) && both === values);
}

const isParked = ({ key, path, ours }: Difference) =>
  key === upstreamDeployment && path === "spec.replicas" && ours === 0;

test("Keelson takes over from upstream, updates as upstream does, and hands back", async () => {
  const [first, next] = [await payload("ocp-a"), await payload("ocp-b")];
  const [cluster, control] = await Promise.all([1, 2].map(() => startRealCluster(upstream, first, next)));
  onTestFinished(() => Promise.all([cluster.stop(), control.stop()]).then(() => {}));
  // The second run is the pass that follows every install, in which upstream fills in its defaults.
  await Promise.all([
    cluster.run("upstream", first).then(() => cluster.run("upstream", first)),
    control.run("upstream", first).then(() => control.run("upstream", next)),
  ]);
  await control.stopOperator();
  const [installed, { history, versionHash }] = [await cluster.objectsOf(first), await cluster.status()];
  const theirs = await control.objectsOf(first, next);

  await cluster.admin.create({ ...kinds.secret, metadata: { namespace: home, name: servingCertRef.name } });
  await addToleration(cluster.admin, drifted);
  expect(await cluster.takeOver(first, `--allow-restart=${restartName(refOf(drifted))}`)).toMatchObject({
    code: 0,
    stderr: "",
  });
  for (const { ref } of first.wanted.filter(({ createOnly }) => !createOnly))
    await expect
      .poll(async () => (await cluster.admin.get(ref))?.metadata.labels, slowly)
      .toHaveProperty([managedLabel]);
  const isUnowned = ({ path, ours }: Difference) => path === "metadata.ownerReferences" && !ours;
  const adoption = compare(await cluster.objectsOf(first), installed).filter((one) => !isUnowned(one));
  expect.soft(adoption.filter((one) => !isOnlySpelling(one) && !isParked(one))).toEqual([]);
  expect.soft(adoption.filter(isParked)).toHaveLength(1);
  expect.soft(await cluster.status()).toMatchObject({ history, versionHash });

  await cluster.run("keelson", next);
  const updated = await cluster.objectsOf(first, next);
  const annotates = ({ wanted }: typeof first, { key, path }: Difference) =>
    path.replace("metadata.annotations.", "") in (wanted.find((one) => one.key === key)?.annotations ?? {});
  const isDroppedAnnotation = (one: Difference) =>
    one.ours === undefined && annotates(first, one) && !annotates(next, one);
  const excuses = [isOnlySpelling, isParked, isDroppedAnnotation, isUnowned];
  expect.soft(compare(updated, theirs).filter((one) => !excuses.some((excuse) => excuse(one)))).toEqual([]);
  const status = await cluster.status();
  expect.soft(status.history.slice(1)).toEqual(history);
  expect.soft(status.versionHash).toBe((await control.status()).versionHash);

  expect(await cluster.handBack(next)).toMatchObject({ code: 0, stderr: "" });
  const handedBack = await cluster.objectsOf(first, next);
  expect.soft(compare(handedBack, updated).filter(({ path }) => path.startsWith("spec.template."))).toEqual([]);
  expect.soft(handedBack.get(upstreamDeployment).spec.replicas).toBe(1);
  expect.soft((await cluster.status()).history).toEqual(status.history);
  expect((await cluster.status()).conditions).toContainEqual(
    expect.objectContaining({ type: "Failing", status: "False" }),
  );

  await addToleration(cluster.admin, drifted);
  await cluster.run("keelson", next);
  const heldBack = async () => (await cluster.command("allow-restart")).stdout.match(/(?<=allow-restart )\S+/g);
  await expect.poll(heldBack, slowly).toEqual([restartName(refOf(drifted))]);
});
