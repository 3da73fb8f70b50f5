// Reads the clusters, and asks those whose turn it is, until the update has ended or halted.
import { sleep } from "../../kube/backoff.ts";
import { byCluster, type Decision, decide, type Member, type Rules } from "./schedule.ts";

/** The times are on the monotonic clock. No method rejects. */
export type Driven = Member & {
  readAt: number;
  waitEndsAt: number;
  read: (options?: { toAsk?: boolean }) => Promise<void>;
  ask: () => Promise<void>;
  awaited: () => void;
};

const tickMs = 100;
/** The pace falls as the fleet grows, so that the work a second stays bounded. */
const pace = { activeMs: 500, idleMs: 1000, msPerCluster: 60 };

/** `clusters` have been read once. `onDecision` is called several times a second. */
export async function drive<C extends Driven>(
  clusters: C[],
  rules: Rules,
  onDecision: (decision: Decision<C>) => void,
): Promise<Decision<C>> {
  const reading = new Set<C>();
  let opened: number | undefined;
  for (; ; await sleep(tickMs)) {
    const distinct = byCluster(clusters).map(([first]) => first);
    const decision = decide(clusters, rules);
    const { wave, isHalted, ask, awaited } = decision;
    if (!isHalted && wave !== opened) {
      // A wave opens, and the update ends, only on what the clusters say now.
      await Promise.all(distinct.filter((one) => one.wave <= wave).map((one) => one.read()));
      opened = wave;
      continue;
    }
    onDecision(decision);
    if (isHalted || wave === Infinity) return decision;

    for (const one of awaited) one.awaited();
    if (ask.length > 0) {
      await Promise.all(ask.map((one) => one.read({ toAsk: true })));
      const confirmed = decide(clusters, rules).ask.filter((one) => ask.includes(one));
      await Promise.all(confirmed.map((one) => one.ask()));
    }
    for (const cluster of due(distinct).filter((one) => !reading.has(one))) {
      reading.add(cluster);
      void cluster.read().then(() => reading.delete(cluster));
    }
  }
}

function due<C extends Driven>(clusters: C[]): C[] {
  const now = performance.now();
  const active = new Set(clusters.filter(({ isUpdating, standing }) => isUpdating || standing.inDoubt));
  const activeMs = Math.max(pace.activeMs, pace.msPerCluster * active.size);
  const idleMs = Math.max(pace.idleMs, pace.msPerCluster * clusters.length);
  return clusters.filter((one) => now >= Math.min(one.waitEndsAt, one.readAt + (active.has(one) ? activeMs : idleMs)));
}
