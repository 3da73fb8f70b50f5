import type { NewCondition } from "../../../api/conditions.ts";
import { kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import { parseWith } from "../../../api/validation.ts";
import type { CachedWatch } from "../../cached-watch.ts";
import { ConfigResource, type ManagementState } from "../../config.ts";
import type { Operator } from "../../operator.ts";
import { typed } from "../../types/typed.ts";
import type { Watch, WatchOptions } from "../../watch.ts";
import type { RolloutState } from "../node-statuses.ts";
import { observeNodes } from "../observations.ts";
import { type Settings, settingsOf, type StaticPodOptions } from "../options.ts";
import type { Store } from "../revisions.ts";
import { staticPodStatusSchema } from "../schemas.ts";

export const allManagementStates: ManagementState[] = ["Managed", "Force", "Unmanaged", "Removed"];

/** What the controllers of one static pod share. */
export interface ControllerContext {
  operator: Operator;
  config: ConfigResource;
  /** As the author gave them, for their callbacks. */
  options: StaticPodOptions;
  settings: Settings;
  pods: CachedWatch;
  /** What `observe` reads. */
  rolloutWatches: Watch[];
  /** What `observe` and `store` read. */
  allWatches: Watch[];
  /** The rollout's state, and a copy of the config resource. Its `resourceVersion` guards status writes. */
  observe(): { resource: KubeObject; rollout: RolloutState };
  /** The cached objects themselves. */
  store(): Store;
  setCondition: (condition: NewCondition) => void;
}

export function createContext(operator: Operator, options: StaticPodOptions): ControllerContext {
  const settings = settingsOf(options, operator.namespace);
  const { name, namespace } = settings;
  const { config } = operator;
  if (!(config instanceof ConfigResource))
    throw new Error(`static pod ${name} keeps its rollout in a config resource: pass the operator the option "config"`);
  const { clock } = config;
  const watch = (selection: WatchOptions): CachedWatch => typed(operator.watch(selection));
  const pods = watch({ ...kinds.pod, namespace });
  const configMaps = watch({ ...kinds.configMap, namespace });
  const secrets = watch({ ...kinds.secret, namespace });
  const nodeWatches = settings.nodeSelectors.map((labelSelector) => watch({ ...kinds.node, labelSelector }));
  const rolloutWatches = [config.watch, pods, ...nodeWatches];
  return {
    operator,
    config,
    options,
    settings,
    pods,
    rolloutWatches,
    allWatches: [...rolloutWatches, configMaps, secrets],
    store: () => ({ configMap: configMaps.peekAll(), secret: secrets.peekAll() }),
    setCondition: (condition) => operator.status.set(condition.type, condition.status, condition),
    observe() {
      const resource = config.get();
      if (!resource) throw new Error(`${config.ref.kind} ${config.ref.name} has been deleted`);
      const status = parseWith(staticPodStatusSchema, resource["status"] ?? {}, `the status of ${config.ref.kind}`);
      const byName = new Map(nodeWatches.flatMap((each) => each.peekAll()).map((node) => [node.metadata.name, node]));
      const nodes = observeNodes(name, [...byName.values()], pods.peekAll(), clock);
      const { latestAvailableRevision: latest = 0, nodeStatuses = [] } = status;
      return { resource, rollout: { latest, nodeStatuses, nodes, clock } };
    },
  };
}
