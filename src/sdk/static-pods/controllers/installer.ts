import { kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import type { SyncContext } from "../../controller.ts";
import { conditionFrom } from "../../status/problems.ts";
import { atRevision, revisionStatusPrefix } from "../names.ts";
import { nextStep } from "../next-step.ts";
import { installerPod } from "../node-pods.ts";
import { describeMissing, missingInputs, revisionsIn } from "../revisions.ts";
import type { Context } from "./context.ts";

const eventReasons = {
  target: "NodeTargetRevisionChanged",
  arrive: "NodeCurrentRevisionChanged",
  fail: "InstallerPodFailed",
};

/** Takes one step a sync. The step's own write, or the kubelet's, brings the next. */
export function controlInstallers(context: Context): void {
  const { operator, config, settings } = context;
  const { client, events } = operator;

  /** Gives what is missing for the step, if anything. */
  async function takeStep({ log, requeueAfter }: SyncContext): Promise<string[]> {
    const { seen, rollout } = context.observe();
    const step = nextStep(rollout, performance.now(), settings.minReadyMs);
    if (step.action === "wait" && step.until) requeueAfter(step.until - performance.now());
    // Adding and removing entries is the node controller's job, which goes on while this one is halted.
    if (step.action === "wait" || step.action === "track") return [];
    if (step.action === "remove") {
      const { name, uid } = step.installer;
      await client.delete({ ...kinds.pod, namespace: settings.namespace, name }, { uid });
      return [];
    }

    if (step.action === "target" || step.action === "install") {
      const store = context.store();
      const revision = revisionsIn(store.configMap).find(({ number, ready }) => ready && number === rollout.latest);
      const missing = [
        ...missingInputs(store, settings.inputs, rollout.latest),
        ...missingInputs(store, settings.certs),
      ];
      if (!revision) return [`configmap/${atRevision(revisionStatusPrefix, rollout.latest)}`, ...missing];
      if (missing.length > 0) return missing;
      if (step.action === "install") {
        if (await isStillWanted(seen)) await client.create(installerPod(settings, step.node, revision, step));
        return [];
      }
    }

    const { entry, message } = step;
    await config.patchStatus(seen, {
      nodeStatuses: rollout.entries.map((each) => (each.nodeName === entry.nodeName ? entry : each)),
    });
    log.info({ node: entry.nodeName }, message);
    events[step.action === "fail" ? "warning" : "normal"](eventReasons[step.action], message);
    return [];
  }

  /** Unlike a write of the status, making a pod has no guard against a stale cache. Catching up runs the sync again. */
  async function isStillWanted(seen: KubeObject): Promise<boolean> {
    const live = await client.get(config.ref, { metadataOnly: true });
    return live?.metadata.resourceVersion === seen.metadata.resourceVersion;
  }

  operator.controller({
    name: "Installer",
    watches: [...context.rolloutWatches, ...context.storeWatches],
    async sync(_key, syncContext) {
      const missing = await takeStep(syncContext);
      const problems = missing.length > 0 ? [describeMissing(settings.namespace, missing)] : [];
      context.report(conditionFrom("InstallerControllerDegraded", "Error", problems));
    },
  });
}
