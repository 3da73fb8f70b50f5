import { nodeCondition } from "../conditions.ts";
import { wantedEntries } from "../node-entries.ts";
import { type Context, everyState } from "./context.ts";

export function controlNodeEntries(context: Context): void {
  const { operator, config, settings } = context;
  operator.controller({
    name: "Node",
    watches: context.rolloutWatches,
    runWhen: everyState,
    async sync() {
      const { seen, rollout } = context.observe();
      context.report(nodeCondition(rollout.nodes, settings.nodeSelectors));
      await config.patchStatus(seen, { nodeStatuses: wantedEntries(rollout) });
    },
  });
}
