import { stringAt } from "../../../api/json.ts";
import { kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import { podConfigMapName, podKey } from "../names.ts";
import type { StaticPodOptions } from "../options.ts";
import { podData } from "../pod-data.ts";
import { describeMissing, findIn, highestInUse, planRevision, revisionsIn, rivalIn, sameData } from "../revisions.ts";
import type { Context } from "./context.ts";
import { checkPod } from "./pod-check.ts";
import { writeRevision } from "./write-revision.ts";

/** `onCurrent` is told which revision holds the inputs as they are now, if one does. */
export function controlRevisions(
  context: Context,
  options: StaticPodOptions,
  onCurrent: (revision: number | undefined) => void,
): void {
  const { operator, config, settings } = context;
  const { namespace, inputs } = settings;

  async function sync(): Promise<number | undefined> {
    const { seen, rollout } = context.observe();
    const rival = rivalIn(context.store(), settings.name);
    if (rival)
      throw new Error(
        `namespace ${namespace} holds the revisions of static pod ${rival}: use another, or delete configmap/${podConfigMapName(rival)} if that pod is gone`,
      );
    const ready = revisionsIn(context.store().configMap).findLast((revision) => revision.ready);
    // This comes first, so that a recreated config resource gets its number back even while an input is missing.
    if (ready && ready.number > rollout.latest)
      await config.patchStatus(seen, {
        latestAvailableRevision: ready.number,
        latestAvailableRevisionReason: ready.reason,
      });
    await writePod(context, options, seen);

    const inUse = highestInUse(rollout);
    let plan = planRevision(context.store(), inputs, inUse);
    if (plan.action === "create") {
      if (options.precondition && !(await options.precondition())) return undefined;
      // A revision restarts every pod, so it is not made on the word of caches that may lag one another.
      const [configMaps, secrets] = await Promise.all([
        operator.client.list({ ...kinds.configMap, namespace }),
        operator.client.list({ ...kinds.secret, namespace }),
      ]);
      const store = { configMap: configMaps.items, secret: secrets.items };
      plan = planRevision(store, inputs, inUse);
      if (plan.action === "create") await writeRevision(context, store, plan, options.checkRevision);
    }
    if (plan.action === "report") throw new Error(describeMissing(namespace, plan.missing));
    return plan.action === "keep" ? plan.revision.number : plan.number;
  }

  operator.controller({
    name: "Revision",
    watches: [...context.storeWatches, ...context.rolloutWatches, ...(options.watches ?? [])],
    async sync() {
      let current: number | undefined;
      try {
        current = await sync();
      } finally {
        onCurrent(current);
      }
    },
  });
}

async function writePod(context: Context, options: StaticPodOptions, config: KubeObject): Promise<void> {
  const { operator, settings } = context;
  const name = podConfigMapName(settings.name);
  const revisionDir = `${settings.resourceDir}/${name}-REVISION`;
  const declared = await options.pod({ config, revisionDir, certDir: settings.certDir });
  const found = findIn(context.store(), "configMap", name);
  // A config resource that was made again has lost its reason, which is no reason to restart anything.
  const reason =
    stringAt(config, "spec", "forceRedeploymentReason") || stringAt(found, "data", "forceRedeploymentReason");
  const metadata = found?.metadata ?? { name, namespace: settings.namespace };
  const wanted = { ...kinds.configMap, metadata, data: podData(settings, declared, reason ?? "") };
  if (found && sameData(found, wanted)) return;
  await checkPod(context, wanted.data[podKey]);
  await (found ? operator.client.replace(wanted) : operator.client.create(wanted));
}
