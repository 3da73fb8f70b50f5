import type { NewCondition } from "../../../api/conditions.ts";
import { kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import { parseWith } from "../../../api/validation.ts";
import type { Clock } from "../../clock.ts";
import type { ConfigResource, ManagementState, OperatorConfig } from "../../config.ts";
import type { Operator } from "../../operator.ts";
import type { Watch } from "../../watch.ts";
import type { Rollout } from "../node-entries.ts";
import { observeNodes } from "../observations.ts";
import type { Settings } from "../options.ts";
import type { Store } from "../revisions.ts";
import { staticPodStatusSchema } from "../schemas.ts";

export const everyState: ManagementState[] = ["Managed", "Force", "Unmanaged", "Removed"];

/** What the controllers of one static pod share. */
export interface Context {
  operator: Operator;
  config: OperatorConfig;
  clock: Clock;
  settings: Settings;
  pods: Watch;
  /** What `observe` reads. */
  rolloutWatches: Watch[];
  /** What `store` reads. */
  storeWatches: Watch[];
  /** The rollout, and the version of the config resource that it was read from, which guards every write to it. */
  observe(): { seen: KubeObject; rollout: Rollout };
  store(): Store;
  report: (condition: NewCondition) => void;
}

export function watchStaticPod(operator: Operator, config: ConfigResource, settings: Settings): Context {
  const { name, namespace } = settings;
  const { clock } = config;
  const pods = operator.watch({ ...kinds.pod, namespace });
  const configMaps = operator.watch({ ...kinds.configMap, namespace });
  const secrets = operator.watch({ ...kinds.secret, namespace });
  const nodeWatches = settings.nodeSelectors.map((labelSelector) => operator.watch({ ...kinds.node, labelSelector }));
  return {
    operator,
    config,
    clock,
    settings,
    pods,
    rolloutWatches: [config.watch, pods, ...nodeWatches],
    storeWatches: [configMaps, secrets],
    store: () => ({ configMap: configMaps.list(), secret: secrets.list() }),
    report: (condition) => operator.status.set(condition.type, condition.status, condition),
    observe() {
      const seen = config.get();
      if (!seen) throw new Error(`${config.ref.kind} ${config.ref.name} has been deleted`);
      const status = parseWith(staticPodStatusSchema, seen["status"] ?? {}, `the status of ${config.ref.kind}`);
      const byName = new Map(nodeWatches.flatMap((watch) => watch.list()).map((node) => [node.metadata.name, node]));
      const nodes = observeNodes(name, [...byName.values()], pods.list(), clock);
      return {
        seen,
        rollout: { latest: status.latestAvailableRevision ?? 0, entries: status.nodeStatuses ?? [], nodes, clock },
      };
    },
  };
}
