// What `keelson diff` says of a random update is what the update then does to a real cluster.
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { objectKey, refOf } from "../../../src/api/object.ts";
import { differencesOf } from "../../../src/rollout/preview/differences.ts";
import { annotated, configMap, crd, deployment, namespace } from "../../support/releases.ts";
import { useTeam } from "../../support/team.ts";
import { claim, hook, marked, recreatable, secret, task, webhooks } from "./objects.ts";

const team = useTeam();
const { cluster, get } = team;

const moved = (object: any, namespace: string) => ({ ...object, metadata: { ...object.metadata, namespace } });
const withSpec = (object: any, spec: object) => ({ ...object, spec: { ...object.spec, ...spec } });
const thing = (group: string, space: string, name: string, spec: object = {}) => ({
  apiVersion: `${group}/v1`,
  kind: "Thing",
  metadata: { namespace: space, name },
  spec,
});
const image = (value: number) => ({ image: `registry.example/app:${value}` });

/** Each kind of object at a value, and what a controller might add to it. */
const makers: Record<string, { at: (space: string, name: string, value: number) => any; fill?: object }> = {
  settings: {
    at: (space, name, value) => configMap(space, name, { [`key${value}`]: "x", blank: "" }),
    fill: { data: { blank: "filled", more: "x" } },
  },
  password: {
    at: (space, name, value) =>
      moved(annotated(secret(name, { password: `p${value}` }), { "keelson.dev/from-helm": "true" }), space),
    fill: { data: { more: "eA==" } },
  },
  app: { at: (space, name, value) => deployment(space, name, image(value)), fill: { spec: { replicas: 2 } } },
  paused: { at: (space, name, value) => withSpec(deployment(space, name, image(value)), { paused: true }) },
  reselected: {
    at: (space, name, value) =>
      recreatable({ ...deployment(space, `${name}-${value}`), metadata: { namespace: space, name } }),
    fill: { spec: { minReadySeconds: 0, revisionHistoryLimit: 3 } },
  },
  resource: {
    at: (space, name, value) => thing("known.example", space, name, { parts: [{ name: "a", value }] }),
    fill: { spec: { volumeId: "v" } },
  },
  webhook: { at: (_, name, value) => webhooks(name, { timeoutSeconds: value }) },
  storage: { at: (space, name, value) => annotated(claim(space, name), { value: String(value) }) },
  job: { at: (space, name, value) => recreatable(moved(task(name, {}, image(value)), space)) },
  hook: { at: (space, name, value) => hook(moved(task(name, {}, image(value)), space), "post-install,pre-upgrade") },
  namespace: { at: (_, name, value) => annotated(namespace(name), { value: String(value) }) },
  definition: { at: (_, name, value) => annotated(crd(`${name}.example`, "Thing"), { value: String(value) }) },
};

const items = fc.array(
  fc.record({
    kind: fc.constantFrom(...Object.keys(makers)),
    fate: fc.constantFrom("Same", "Changed", "Changed", "Added", "Dropped", "Marked", "Adopted"),
    meddling: fc.constantFrom("None", "Filled", "HasDependant"),
  }),
  { minLength: 10, maxLength: 14 },
);

const watched = [
  kinds.configMap,
  kinds.secret,
  kinds.deployment,
  kinds.job,
  kinds.claim,
  kinds.volume,
  kinds.namespace,
  kinds.crd,
  kinds.validatingWebhooks,
];

/** The objects of one run. What is being deleted counts as gone. */
async function snapshot(run: string, groups: string[]): Promise<Map<string, any>> {
  const things = groups.map((group) => ({ apiVersion: `${group}/v1`, kind: "Thing" }));
  const lists = [...watched, ...things].map((kind) =>
    cluster.admin.list(kind).then(
      ({ items }) => items,
      () => [],
    ),
  );
  const all = (await Promise.all(lists))
    .flat()
    .filter(({ metadata }) => metadata.name.includes(run) && !metadata.deletionTimestamp);
  return new Map(all.map((object) => [objectKey(refOf(object)), object]));
}

/** Controllers keep these, whatever the update does. */
const bookkeeping = /deployment\.kubernetes\.io|kubernetes\.io\/(bind|bound)|finalizers/;
const pathsOf = (fields: { path: string }[]) =>
  fields
    .map(({ path }) => path)
    .filter((path) => !bookkeeping.test(path))
    .toSorted();

function whatHappened(before: Map<string, any>, after: Map<string, any>) {
  return Object.fromEntries(
    [...new Set([...before.keys(), ...after.keys()])].flatMap((key): [string, unknown][] => {
      const [was, is] = [before.get(key), after.get(key)];
      if (!was || !is) return [[key, was ? "Delete" : "Create"]];
      if (was.metadata.uid !== is.metadata.uid) return [[key, "Recreate"]];
      const paths = pathsOf(differencesOf(was, is));
      return paths.length > 0 ? [[key, paths]] : [];
    }),
  );
}

test("what diff says is what the update then does", async () => {
  await cluster.admin.create(crd("known.example", "Thing"));
  await team.install(await team.build("1.0.0", {}));
  let runs = 0;
  const check = async (given: typeof items extends fc.Arbitrary<infer Value> ? Value : never) => {
    const run = `run${++runs}x`;
    const planned = given.map((item, index) => {
      const name = `${run}-${item.kind}-${index}`;
      const fate = item.kind === "hook" && item.fate === "Marked" ? "Same" : item.fate;
      return { ...item, fate, name, at: (value: number) => makers[item.kind]!.at(run, name, value) };
    });
    const having = (...fates: string[]) => planned.filter(({ fate }) => fates.includes(fate));
    const publish = (patch: number, objects: object[]) =>
      team.publish(`1.0.${patch}`, { [`50-${run}`]: [namespace(run), ...objects] });
    const existing = having("Same", "Changed", "Dropped", "Marked");
    await team.update(
      await publish(
        2 * runs,
        existing.map(({ at }) => at(1)),
      ),
    );
    for (const { at } of having("Adopted")) await cluster.admin.create(at(1), { fieldManager: "helm" });
    for (const { kind, name, meddling, at } of [...existing, ...having("Adopted")]) {
      const { apiVersion, kind: ownerKind, metadata } = await get(at(1));
      const dependant = configMap(kind === "namespace" ? name : run, `${name}-dependant`);
      const ownerReferences =
        kind === "namespace" ? [] : [{ apiVersion, kind: ownerKind, name: metadata.name, uid: metadata.uid }];
      if (meddling === "Filled" && makers[kind]!.fill) await team.patch(at(1), makers[kind]!.fill);
      if (meddling === "HasDependant")
        await cluster.admin.create({ ...dependant, metadata: { ...dependant.metadata, ownerReferences } });
      if (kind === "definition")
        await vi.waitFor(() => cluster.admin.apply(thing(`${name}.example`, run, name)), 60_000);
      if (kind === "storage") await team.addVolume(name, name).then(() => team.expectBound(at(1)));
    }
    await team.catchUp();

    const groups = [
      "known.example",
      ...planned.filter(({ kind }) => kind === "definition").map(({ name }) => `${name}.example`),
    ];
    const next = await publish(2 * runs + 1, [
      ...having("Same").map(({ at }) => at(1)),
      ...having("Changed", "Added").map(({ at }) => at(2)),
      // An object is recreated only for a release's own change, so those that would need it are adopted as they are.
      ...having("Adopted").map(({ at, kind }) => at(["reselected", "job"].includes(kind) ? 1 : 2)),
      ...having("Marked").map(({ at }) => marked(at(1))),
    ]);
    const [before, preview] = [await snapshot(run, groups), await team.diff(next)];
    expect(preview.blockers.length).toBe(preview.dataLoss.length > 0 ? 1 : 0);
    const refusal = preview.dataLoss.length > 0 ? await team.expectRefused(next) : "";
    for (const { message } of preview.dataLoss) expect(refusal).toContain(message);
    expect(whatHappened(before, await snapshot(run, groups))).toEqual({});
    await team.update(next, ...(preview.dataLoss.length > 0 ? ["--waive=DataLoss"] : []));
    const said = preview.changes.flatMap(({ object, action, fields, takesWithIt }) => [
      [objectKey(object), action === "Change" ? pathsOf(fields) : action],
      ...takesWithIt.map((ref) => [objectKey(ref), "Delete"]),
    ]);
    const isWatched = ([key]: [string]) =>
      key.split(/[ /]/).at(-1)!.includes(run) && !/^(Pod|ReplicaSet\.apps) /.test(key);
    const after = () => snapshot(run, groups);
    await expect
      .poll(async () => whatHappened(before, await after()), { timeout: 90_000 })
      .toEqual(Object.fromEntries(said.filter(isWatched)));
    const now = await after();
    for (const leftover of preview.leftovers.map(objectKey).filter((key) => key.includes(run)))
      expect(now.has(leftover)).toBe(true);
  };
  // Each run takes seconds, so a failure is not shrunk.
  await fc.assert(fc.asyncProperty(items, check), {
    numRuns: Number(process.env["KEELSON_RUNS"] ?? 6),
    endOnFailure: true,
  });
});
