import { expect, test } from "vitest";
import { noAcceptedValues } from "../../../../src/desired/values/accepted.ts";
import { generateValues } from "../../../../src/desired/values/generate.ts";
import { decide } from "../../../../src/operator/decide.ts";
import { acceptedRequest } from "../../../../src/operator/releases/lookup.ts";
import { answers } from "../../../../src/operator/values/generator.ts";
import { hookKeys } from "../../../../src/release/format/hooks.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { bodyOf } from "../../../../src/release/format/release.ts";
import { planFor } from "../../../../src/rollout/plan/plan.ts";
import { recordCompletion } from "../../../../src/updates/history.ts";
import { ref } from "../../../support/generated.ts";
import { annotated, configMap, deployment, job, releaseFiles } from "../../../support/releases.ts";
import { declaring, secret } from "../../../support/values.ts";
import { cacheOf, clusterWith, imageOf, loaded, now, requesting, snapshotOf } from "../fixtures.ts";

const day = 86_400_000;
const hook = (name) => annotated(job("shop", name), { [hookKeys.phases]: "pre-upgrade" });
const database = { ...deployment("shop", "db"), kind: "StatefulSet" };
const files = {
  "0000_10_web_00.yaml": [configMap("shop", "web", { domain: ref("domain") }), hook("web")],
  "0000_20_db_00.yaml": [{ ...database, spec: { ...database.spec, replicas: ref("replicas") } }, hook("db")],
  "0000_30_tls_00.yaml": [secret("shop", "tls", { cert: ref("tls.cert"), key: ref("tls.key") })],
  ...declaring(
    { domain: { type: "string" }, replicas: { type: "integer", default: 3 } },
    {
      "tls.key": { type: "key", algorithm: "ec", curve: "P-256", encoding: "pkcs8" },
      "tls.cert": {
        type: "certificate",
        key: "tls.key",
        subject: [["CN", "web"]],
        dnsNames: [],
        ipAddresses: [],
        lifetimeSeconds: 30 * 86_400,
        isCa: false,
        keyUsages: 1,
        extendedKeyUsages: [],
      },
    },
  ),
};
const image = imageOf("1.0.0");
const release = parseRelease(releaseFiles({ version: "1.0.0", files }), { image });
const cache = cacheOf(
  [acceptedRequest(release), loaded(release)],
  [{ image, signature: "RequiredIfAnyKey" }, loaded(release)],
);

/** Does what each decision asks for, as the operator's parts would, until one asks for nothing new. */
async function settle(world, changes = {}) {
  Object.assign(world, { now: world.now + 1000 }, changes);
  for (let round = 0; round < 20; round++) {
    const { accepted, generations, check, history, given, losses } = world;
    const cluster = clusterWith([], { ...world.options, status: { history, capabilities: world.capabilities } });
    const requested = { version: world.version, generation: 1, values: { values: given } };
    const values = { accepted, requested, generations, check, secrets: new Map() };
    const decision = decide(snapshotOf(cluster, cache, { now: world.now, own: { image }, values }));
    const { needs, check: request } = decision.values;
    const generate = needs.find(
      (one) => one.generate && !generations.some((it) => answers(it, one.generate, world.now)),
    )?.generate;
    const store = needs.find((one) => one.store)?.store;
    if (store) world.accepted = store.next;
    else if (generate) {
      const inputs = {
        ...generate,
        manifests: generate.selected.manifests,
        salt: accepted.salt,
        stored: accepted.state,
      };
      const result = await generateValues({ ...inputs, now: world.now, readLive: async () => undefined });
      generations.push({ request: generate, result });
    } else if (request && check?.request.desired.selected.valuesId !== request.desired.selected.valuesId)
      world.check = { request, findings: { blockers: [], gaps: [], losses } };
    else if (decision.status.records === "Release")
      ({ history: world.history, capabilities: world.capabilities } = decision.status.clusterVersion);
    else return decision;
  }
  throw new Error("the decisions do not settle");
}

async function installed(options = {}) {
  const given = { domain: "one.example" };
  const world = {
    now,
    accepted: noAcceptedValues(),
    generations: [],
    history: [],
    version: "1",
    given,
    losses: [],
    options,
  };
  await settle(world);
  world.history = recordCompletion(world.history, world.now);
  return world;
}

const applied = ({ manifests }, name) => bodyOf(manifests.find((one) => one.ref.name === name));

test("a change runs the hooks only of the components that it alters, and keeps the old content for repairs", async () => {
  const { desired } = await settle(await installed(), { given: { domain: "two.example" } });
  const hooks = planFor(desired).steps.filter((step) => step.hook);
  expect(hooks.map(({ key }) => key)).toEqual(["Job.batch shop/web"]);
  expect(applied(desired.selected, "web").data).toEqual({ domain: "two.example" });
  expect(
    applied(
      desired.earlier.find(({ complete }) => complete),
      "web",
    ).data,
  ).toEqual({ domain: "one.example" });
});

test("a change during the install starts it again with the new values", async () => {
  const world = await installed();
  const history = [{ ...world.history[0], state: "Partial", completionTime: null }];
  const { desired } = await settle(world, { history, given: { domain: "two.example" } });
  expect([desired.mode, world.history.length]).toEqual(["Installing", 2]);
  expect(applied(desired.selected, "web").data).toEqual({ domain: "two.example" });
});

test("the force of an earlier update does not let values destroy data", async () => {
  const world = await installed({ spec: requesting("1.0.0", { force: true }) });
  const losses = [{ object: {}, message: "a claim would go", keep: "keelson exempt" }];
  const refused = await settle(world, { given: { domain: "one.example", replicas: 1 }, losses });
  expect(refused.remember.values.refusal).toContain("a claim would go");
  expect([refused.desired.mode, applied(refused.desired.selected, "db").spec.replicas]).toEqual(["Reconciling", 3]);

  const { desired } = await settle(world, { given: { domain: "two.example" } });
  expect(desired).toMatchObject({ mode: "Updating", settings: { dataLossWaived: false } });
});

test("a certificate is renewed outside the maintenance windows, and while a change is refused", async () => {
  const world = await installed({ stateSpec: { windows: [{ start: "03:00", duration: "1m", timeZone: "UTC" }] } });
  const before = await settle(world, { given: { domain: 5 } });
  expect(before.requeueAt).toBeLessThan(now + 30 * day);
  const { desired, remember } = await settle(world, { now: before.requeueAt });
  expect(desired.mode).toBe("Updating");
  expect(applied(desired.selected, "tls")).not.toEqual(applied(before.desired.selected, "tls"));
  expect(remember.values).toMatchObject({ refusal: expect.stringContaining("domain must be a string") });
  expect(remember.values.changes[0].names).toEqual(["tls.cert"]);
});

test("nothing is applied with defaults once both Secrets of values have been lost", async () => {
  const world = await installed({ stateStatus: { values: { observedVersion: "1" } } });
  const lost = await settle(world, { accepted: noAcceptedValues(), version: undefined, given: {} });
  expect([lost.desired, lost.remember.problems]).toMatchObject([undefined, [{ reason: "ValuesLost" }]]);
  const { desired } = await settle(world, { version: "2", given: { domain: "one.example" } });
  expect(desired.mode).toBe("Updating");
});

test("the revisions of an unfinished change are bounded, and keep the completed one", async () => {
  const world = await installed();
  for (let count = 0; count < 25; count++) await settle(world, { given: { domain: `${count}.example` } });
  const domains = world.accepted.revisions.map(({ parameters }) => parameters.domain);
  expect([domains.length, domains[0], domains.at(-1)]).toEqual([20, "24.example", "one.example"]);
});
