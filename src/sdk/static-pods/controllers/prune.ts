import { refOf } from "../../../api/object.ts";
import { parseWith } from "../../../api/validation.ts";
import { trackedNodes } from "../node-entries.ts";
import { prunerPod } from "../node-pods.ts";
import { keptRevisions } from "../retention.ts";
import { revisionsIn } from "../revisions.ts";
import { staticPodSpecSchema } from "../schemas.ts";
import { runChores } from "./chores.ts";
import { type Context, everyState } from "./context.ts";

const name = "Prune";
const limitsSchema = staticPodSpecSchema.pick({ succeededRevisionLimit: true, failedRevisionLimit: true });

export function controlPruning(context: Context): void {
  const { operator, config, settings } = context;
  const { client } = operator;

  operator.controller({
    name,
    watches: [...context.rolloutWatches, ...context.storeWatches],
    runWhen: everyState,
    async sync(_key, syncContext) {
      const { seen, rollout } = context.observe();
      const kept = keptRevisions(
        rollout,
        parseWith(limitsSchema, seen["spec"] ?? {}, `the spec of ${config.ref.kind}`),
      );
      const revisions = revisionsIn(context.store().configMap);
      const latest = revisions.find(({ number }) => number === rollout.latest);
      if (!kept || !latest || kept.length === latest.number) return runChores(context, name, [], syncContext);
      for (const { number, object } of revisions) {
        if (number > latest.number || kept.includes(number) || object.metadata.deletionTimestamp) continue;
        if (await client.delete(refOf(object), { uid: object.metadata.uid }))
          syncContext.log.info({ revision: number }, "pruned");
      }
      const pruners = trackedNodes(rollout).map((node) => prunerPod(settings, node, latest, kept));
      await runChores(context, name, pruners, syncContext);
    },
  });
}
