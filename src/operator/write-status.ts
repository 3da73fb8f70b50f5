// Carries out the status action that `decide` chose. A completion or a new release is first checked against the server.
import type { DesiredUpdate } from "../api/cluster-version.ts";
import { clusterVersionRef } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { removeWaivers } from "../updates/client/waivers.ts";
import type { OperatorContext } from "./context.ts";
import type { Parts } from "./parts.ts";
import type { Snapshot } from "./snapshot.ts";
import type { Completion, StatusDecision, StatusWrite } from "./status/decide.ts";

type Context = Parts & Pick<OperatorContext, "client" | "inputs">;

/** How long to wait when a record needed no write. If the server keeps dropping it, an immediate requeue would spin. */
const unwrittenRequeueMs = 1_000;

/** Returns when to reconcile again because of the write, or `Infinity`. */
export async function writeStatus(context: Context, snapshot: Snapshot, decision: StatusDecision): Promise<number> {
  const { inputs, status, events } = context;
  const action = decision.status;
  const live = inputs.get("clusterVersion");
  if (snapshot.cluster !== "Unread") events.clusterVersionSeen(live !== undefined);
  events.valuesAnswered(status.status.values, decision.remember?.values);
  status.remember(decision.remember);
  for (const notification of decision.notifications ?? []) events.announced(notification);
  context.notifier.add(decision.notifications ?? []);
  if (action.type === "Write") return write(context, snapshot, action);
  if (action.type === "Complete") await complete(context, action);
  if (action.type === "MarkNotObserved") await status.markNotObserved(live, action.problem);
  return Infinity;
}

/** A single watch can go silent unnoticed, so everything is listed again before a release counts as completed. */
async function complete({ inputs, rollout, guard, status, events }: Context, completion: Completion): Promise<void> {
  await Promise.all([inputs.confirm(), rollout.listAgain()]);
  if (!inputs.areFresh || guard.allowed !== "Everything" || !rollout.snapshot()?.isComplete) return;
  status.addCompletion(completion);
  events.completed(completion.report);
}

async function write(context: Context, snapshot: Snapshot, action: StatusWrite): Promise<number> {
  const { inputs, guard, status, writer, events } = context;
  const { cluster, specs, isFresh, now } = snapshot;
  const live = inputs.get("clusterVersion");
  events.logReport(action.report, action.releaseAccepted);
  if (action.records === "Release") {
    // With no wait since the decision: the old update must not pass a point of no return that this one found ahead.
    guard.setHandedOver(undefined);
    // The request may have been withdrawn without the watch showing it.
    await inputs.confirm();
    if (guard.currentSpecs !== specs.current || inputs.areFresh !== isFresh) return now;
    if (action.spentWaivers) {
      await removeWaivers(context.client, action.spentWaivers.digest, action.spentWaivers.checks);
      await inputs.reread("state");
      return now;
    }
  }
  const { lastWriteAt } = writer;
  await status.publish(live, action);
  if (live && typeof cluster !== "string") events.published(cluster.clusterVersion.status, action.clusterVersion);
  if (live && action.records === "Release") events.imagesChecked(action.clusterVersion, action.imageNotes);
  const request = action.autoRollback ?? action.autoUpdate;
  const isRequested = live && request && (await requestUpdate(context, live, request));
  if (isRequested && !action.autoRollback) events.requested(request);
  if (action.records === "Nothing") return Infinity;
  return writer.lastWriteAt === lastWriteAt ? now + unwrittenRequeueMs : now;
}

async function requestUpdate(context: Context, decidedOn: KubeObject, request: DesiredUpdate): Promise<boolean> {
  const { client, inputs } = context;
  const { generation, resourceVersion } = inputs.get("clusterVersion")?.metadata ?? {};
  if (generation !== decidedOn.metadata.generation) return false;
  // With the resourceVersion, a request that someone makes at the same moment is not overwritten.
  const patch = { metadata: { resourceVersion }, spec: { desiredUpdate: request } };
  inputs.record("clusterVersion", await client.patch(clusterVersionRef, patch));
  return true;
}
