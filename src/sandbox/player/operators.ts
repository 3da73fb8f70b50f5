// Plays the release's own operators, for the objects that Keelson says it waits for.
import { type OperandVersion, operatorStatusOf } from "../../api/cluster-operator.ts";
import { conditionOf } from "../../api/conditions.ts";
import { type JsonObject, objectsAt, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupOf, type KubeObject, refOf } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import type { KubeClient } from "../../kube/client.ts";
import { crdName } from "../../kube/resources.ts";
import { hasCode } from "../../kube/errors.ts";
import { removeFinalizers } from "./deletion.ts";
import { trueConditions } from "./statuses.ts";
import { patchStatus } from "./writes.ts";

export type Wait = Pick<ReportedVerdict, "object" | "reason" | "awaitedVersions" | "workloads">;

/** Does what the object's operator would do to end the wait, and returns whether that changed anything. */
export async function playOperator(
  client: KubeClient,
  { object, reason, awaitedVersions = [] }: Wait,
): Promise<boolean> {
  const live = await client.get(object);
  if (!live || isKind(live, kinds.crd)) return false;
  if (live.metadata.deletionTimestamp)
    return removeFinalizers(client, live, (name) => name.includes("/") && !name.startsWith("keelson.dev/"));
  // These are about writing the object, and not about its status.
  if (reason.startsWith("UpdatePayload")) return false;
  const written = isKind(live, kinds.clusterOperator)
    ? await patchStatus(client, live, operatorStatus(live, awaitedVersions))
    : await markReady(client, live);
  return written.metadata.resourceVersion !== live.metadata.resourceVersion;
}

function operatorStatus(live: KubeObject, awaited: OperandVersion[]): JsonObject {
  const others = (operatorStatusOf(live).versions ?? []).filter(
    ({ name }) => !awaited.some((one) => one.name === name),
  );
  const conditions = trueConditions(
    ["Available", "Progressing", "Degraded"],
    live.metadata.creationTimestamp ?? undefined,
  ).map((condition) => ({ ...condition, status: condition["type"] === "Available" ? "True" : "False" }));
  return { conditions, versions: [...others, ...awaited] };
}

/** Gives a custom resource the status that kstatus reads as current. The server prunes what the CRD does not have. */
async function markReady(client: KubeClient, live: KubeObject): Promise<KubeObject> {
  const resource = groupOf(live).includes(".") ? client.discovery.lookup(live) : undefined;
  if (!resource || !(await client.get({ ...kinds.crd, name: crdName(resource) }, { metadataOnly: true }))) return live;
  const { generation: observedGeneration, resourceVersion } = live.metadata;
  const since = stringAt(conditionOf(live, "Ready", "True"), "lastTransitionTime");
  const others = objectsAt(live, "status", "conditions").filter(({ type }) => type !== "Ready");
  const ready = trueConditions(["Ready"], since).map((condition) => ({ ...condition, observedGeneration }));
  const status = { observedGeneration, conditions: [...others, ...ready] };
  return patchStatus(client, live, status).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
    // With no status subresource, the write raises the generation, so an `observedGeneration` would always be behind.
    const conditions = [...others, ...trueConditions(["Ready"], since)];
    return client.patch(refOf(live), { metadata: { resourceVersion }, status: { conditions } });
  });
}
