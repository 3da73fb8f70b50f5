import { setTimeout as sleep } from "node:timers/promises";
import { clusterOperatorCrd } from "../../src/api/crds.ts";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { hasCode } from "../../src/kube/errors.ts";
import type { Entry } from "./catalogue.ts";
import type { Dice } from "./dice.ts";
import { accountGroup, insist, until } from "./rig.ts";
import type { Fault, Scene } from "./scene.ts";
import { bothOnRecord, stateFaults } from "./state-faults.ts";

const aWhile = (dice: Dice) => sleep(dice.between(1000, 4000));
/** The server dials nothing for a Service that has no endpoints. */
const deadService = { namespace: "default", name: "nobody-home" };

/** Patches an object, if it exists. */
function tamper({ rig }: Scene, ref: any, patch: any, fieldManager?: string) {
  const absent = (error: unknown) => (hasCode(error, 404) ? undefined : Promise.reject(error));
  return insist(`a patch of ${ref.name}`, () => rig.admin.patch(ref, patch, { fieldManager }).catch(absent));
}

const remove = ({ rig }: Scene, ref: any) => insist(`the deletion of ${ref.name}`, () => rig.admin.delete(ref));

function disturb({ catalogue, journal }: Scene, isAffected: (entry: Entry) => boolean): void {
  for (const entry of catalogue.entries.filter(isAffected)) journal.disturbed.add(entry);
}

/** Someone edits and deletes a few objects. */
export const drift: Fault = async (scene, dice) => {
  const { entries, alpha, beta, plain } = scene.catalogue;
  const targets = [...entries.filter(({ ref }) => ref.name.startsWith("object-")), alpha, beta, plain];
  for (let count = dice.between(1, 5); count > 0; count--) {
    const entry = dice.pick(targets);
    scene.journal.disturbed.add(entry);
    const edit = { [entry.ref.kind === "Widget" ? "spec" : "data"]: { value: btoa("tampered") } };
    const edits = dice.chance(0.4) && entry.ref.name.startsWith("object-");
    if (edits && dice.chance(0.25)) await tamper(scene, entry.ref, { metadata: { managedFields: [{}] } });
    // Under the operator's own name, an edit leaves no trace in the managed fields.
    await (edits ? tamper(scene, entry.ref, edit, dice.pick([undefined, "keelson"])) : remove(scene, entry.ref));
  }
};

const stuckNamespace: Fault = async (scene, dice) => {
  const { side, sideNamespace, entries } = scene.catalogue;
  disturb(scene, (entry) => entry === sideNamespace || entry.ref.namespace === side);
  await remove(scene, sideNamespace.ref);
  for (const { ref } of entries) if (ref.namespace === side && dice.chance(0.7)) await remove(scene, ref);
  await aWhile(dice);
  await insist("the end of the namespace", () => scene.finishNamespace(side));
};

/** The CRD stays for as long as a finalizer holds it, with its objects gone. */
function stuckDefinition(kind: string, definitionOf: (scene: Scene) => any): Fault {
  return async (scene, dice) => {
    const ref = definitionOf(scene);
    disturb(scene, (entry) => entry.ref.kind === kind);
    await tamper(scene, ref, { metadata: { finalizers: ["chaos.example/hold"] } });
    await remove(scene, ref);
    await aWhile(dice);
    await until("the CRD's objects to go", async () => {
      const finalizers = (await scene.rig.get(ref))?.metadata.finalizers ?? [];
      return finalizers.every((name: string) => name === "chaos.example/hold");
    });
    await tamper(scene, ref, { metadata: { finalizers: null } });
  };
}

const webhookDown: Fault = async (scene, dice) => {
  const resources = dice.pick([["configmaps", "secrets"], ["deployments", "jobs", "widgets"], ["*/status"]]);
  const webhook = {
    name: "down.chaos.example",
    clientConfig: { service: deadService },
    rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources }],
    matchConditions: [{ name: "operator", expression: `"${accountGroup}" in request.userInfo.groups` }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  const configuration = {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "down" },
    webhooks: [webhook],
  };
  await insist("the webhook", () => scene.rig.admin.apply(configuration));
  await aWhile(dice);
  await remove(scene, refOf(configuration));
};

/** The release's own API group is handed to an aggregated server that is not there. */
const brokenAggregation: Fault = async (scene, dice) => {
  const { group } = scene.catalogue;
  const service = {
    ...kinds.apiService,
    metadata: { name: `v1.${group}`, labels: { "kube-aggregator.kubernetes.io/automanaged": "false" } },
    spec: { group, version: "v1", groupPriorityMinimum: 1000, versionPriority: 100, service: deadService },
  };
  await insist("the APIService", () => scene.rig.admin.apply(service));
  await aWhile(dice);
  const local = { ...service, spec: { ...service.spec, service: undefined } };
  await insist("the APIService's return", () => scene.rig.admin.apply(local));
};

/** A controller undoes every repair, until it is named in the status. */
const fight: Fault = async (scene) => {
  const { rig, journal, catalogue } = scene;
  const { ref } = catalogue.contested;
  journal.disturbed.add(catalogue.contested);
  const from = Date.now();
  let rounds = 0;
  const isNamed = async () => {
    await tamper(scene, ref, { data: { value: "mine" } }, "rival");
    const verdicts = ++rounds % 5 === 0 ? (await rig.state())?.rollout?.verdicts : [];
    return verdicts?.some(({ reason, message }: any) => reason === "ResourceContested" && message.includes("rival"));
  };
  await until("the fight to be reported", isNamed, 60);
  for (const end = rounds + 25; rounds < end; await sleep(60)) await isNamed();
  journal.fights.push({ from, to: Date.now() });
};

/** The new one asks for nothing that has been accepted already. */
const recreateClusterVersion: Fault = async (scene, dice) => {
  const { rig, spec } = scene;
  await bothOnRecord(scene);
  const accepted = await rig.clusterVersion().catch(() => undefined);
  await remove(scene, clusterVersionRef);
  if (accepted?.history?.[0].image === spec.desiredUpdate?.image) delete spec.desiredUpdate;
  await sleep(dice.between(0, 3000));
  await scene.applySpec();
};

export const clusterFaults = {
  ...stateFaults,
  drift,
  stuckNamespace,
  stuckWidgetCrd: stuckDefinition("Widget", ({ catalogue }) => catalogue.definition.ref),
  stuckOperatorCrd: stuckDefinition("ClusterOperator", () => refOf(clusterOperatorCrd())),
  webhookDown,
  brokenAggregation,
  fight,
  recreateClusterVersion,
};
