import type { HistoryEntry } from "../../api/cluster-version.ts";
import { isSameRelease } from "../../updates/history.ts";
import { rolledBackFrom, rollbackTarget, undoneByRollback } from "../../updates/rollback.ts";
import { checkRollback, describeNoReturn, type PassedPoint, wayBack } from "../../updates/rollback-check.ts";
import type { ParsedSnapshot } from "../parse-snapshot.ts";

/** `rolledBackFrom` is the version that a rollback left. */
export type HistoryView = HistoryEntry & { rolledBackFrom?: string };

export type RollbackView = {
  /** Set if a rollback brought the cluster to its release, or is doing so. */
  rollback?: { state: "RollingBack" | "RolledBack"; from: string };
  /** The version that `keelson rollback` would return to, if it is possible. */
  canRollBackTo?: string;
  /** Those that forbid a rollback. */
  pointsOfNoReturn: PassedPoint[];
  /** The same, as a sentence. */
  noReturn?: string;
  history: HistoryView[];
};

export function rollbackViewOf({ history, releaseState }: ParsedSnapshot): RollbackView {
  const facts = { history, status: releaseState?.status };
  const [check, target, left] = [checkRollback(facts), rollbackTarget(history), rolledBackFrom(history)];
  const state = undoneByRollback(history).length > 0 ? "RollingBack" : "RolledBack";
  const passed = target && !left ? wayBack(facts, target).passed : [];
  const why = describeNoReturn({ passed, unknown: [] });
  return {
    rollback: left && { state, from: left.version ?? "" },
    canRollBackTo: check.possible ? check.target.version : undefined,
    pointsOfNoReturn: passed,
    noReturn: why && `No rollback: ${why}`,
    history: history.map((entry, index) => {
      const from = isSameRelease(entry, history[index + 1]) ? undefined : rolledBackFrom(history.slice(index));
      return from ? { ...entry, rolledBackFrom: from.version } : entry;
    }),
  };
}
