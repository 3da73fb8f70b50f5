// Finds the release that `keelson rollback` returns to, in the cluster's store.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { Release } from "../../release/format/release.ts";
import { CorruptReleaseError, seedDigest } from "../../release/store/secrets.ts";
import { uploadDigest } from "../../release/store/uploads.ts";
import { waiverDigest } from "../../updates/check-update.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isValuesChange } from "../../updates/history.ts";
import {
  checkRollback,
  pointOfNoReturnCheck,
  requestCommand,
  type RollbackRefusal,
} from "../../updates/rollback-check.ts";
import type { Context } from "../context.ts";
import { readFromStore } from "../diff/releases.ts";

type Reason = RollbackRefusal | "ChangingValues";

/** The answer is no, as opposed to there being no answer. */
export class NoRollbackError extends Error {
  readonly reason: Reason;

  constructor({ reason, message }: { reason: Reason; message: string }) {
    super(message);
    this.reason = reason;
  }
}

/** `context` has the waivers that the request will have. */
export type RollbackTarget = { entry: HistoryEntry; release: Release; isUnderWay: boolean; context: Context };

/** Refusals that a waiver clears are left to the preconditions, which have the releases themselves to go by. */
export async function findTarget(context: Context, waive: readonly string[]): Promise<RollbackTarget> {
  const { cluster } = context;
  const history = historyOf(cluster);
  const check = checkRollback({ history, status: cluster.status }, [pointOfNoReturnCheck, "ClusterVersionRollback"]);
  if (!check.possible && check.reason !== "UnderWay") throw new NoRollbackError(check);
  const [entry, isUnderWay] = [check.target, !check.possible];
  if (isValuesChange(history)) throw new NoRollbackError({ reason: "ChangingValues", message: valuesText(entry) });
  // Every operator that knows of rollbacks publishes its settings.
  if (!cluster.status.operator) throw new NoRollbackError({ reason: "OperatorTooOld", message: tooOldText(entry) });
  const release = await readFromStore(context, entry).catch((error: unknown) => {
    throw error instanceof CorruptReleaseError
      ? new NoRollbackError({ reason: "NotStored", message: lostText(entry, error) })
      : error;
  });

  // What was waived on the way to that release is no consent to this. A rollback under way keeps its own.
  const digest = waiverDigest(cluster.status, entry) ?? "";
  const kept = cluster.spec.waivers?.filter((waiver) => isUnderWay || waiver.digest !== digest) ?? [];
  const spec = { ...cluster.spec, waivers: [...kept, ...waive.map((check) => ({ check, digest }))] };
  return { entry, release, isUnderWay, context: { ...context, cluster: { ...cluster, spec } } };
}

/** Whoever has just set a bad value expects that to be undone, and not the update before it. */
function valuesText(target: HistoryEntry): string {
  return [
    `a change of values is under way. A rollback would keep those values, and go back to ${target.version}.`,
    "To undo the change, set the earlier values again: keelson values set NAME=VALUE",
    `To go back to ${target.version} anyway: ${requestCommand(target)}`,
  ].join("\n");
}

function tooOldText(entry: HistoryEntry): string {
  const effect = `it would apply ${entry.version} as an update, with its Jobs and its CRDs as they were`;
  return `the cluster's Keelson is too old to roll back: ${effect}. Update to a release with a newer Keelson that starts, or else ask for that update: ${requestCommand(entry)}`;
}

function lostText({ version, image }: HistoryEntry, error: Error): string {
  const remedy = seedDigest(image)
    ? 'To store it again, run "keelson install" with the files that it came from'
    : uploadDigest(image)
      ? 'To go back to it, run "keelson update" with the file that it came from'
      : `To pull it again: ${requestCommand({ version, image })}`;
  return `the stored copy of ${version} is missing or damaged: ${error.message}\n${remedy}`;
}
