// What the settings and records of automatic rollback mean. The operator, the commands and the diagnosis share this. Pure.
import type { AutoRollbackRecord, AutoRollbackSettings } from "../api/auto-rollback.ts";
import type { HistoryEntry } from "../api/cluster-version.ts";
import type { ReleaseStateSpec } from "../api/release-state.ts";
import { activeSuspensions } from "../api/suspensions.ts";
import { shellWord } from "../api/text.ts";
import { activePause } from "../desired/settings.ts";
import { digestInName } from "./client/validate.ts";
import { isCompleted, isSameRelease, isValuesChange, modeOf, type ReleaseName } from "./history.ts";
import { isRollback } from "./rollback.ts";
import { releaseEntries } from "./rollback-records.ts";

type History = readonly HistoryEntry[];
type Records = readonly AutoRollbackRecord[] | undefined;

/** The time that applies to this release, if any does. */
export function rollbackAfterMs(settings: AutoRollbackSettings | undefined, image: string): number | undefined {
  const { afterSeconds = 0 } =
    settings?.requests?.find(({ digest }) => digest === digestInName(image)) ?? settings ?? {};
  return afterSeconds * 1000 || undefined;
}

/** The entry of the update under way. An install, a change of values and a rollback are none. */
export function updateUnderWay(history: History): HistoryEntry | undefined {
  const isUpdate = modeOf(history) === "Updating" && !isValuesChange(history) && !isRollback(history);
  return isUpdate ? history[0] : undefined;
}

/** Whether a person has told Keelson to hold still, which stops the timer. */
export function isHeld(spec: ReleaseStateSpec, now: number): boolean {
  return activePause(spec, now) !== undefined || activeSuspensions(spec, now).length > 0;
}

export const isOfEntry = (record: ReleaseName & { startedTime: string }, entry: HistoryEntry | undefined): boolean =>
  isSameRelease(record, entry) && record.startedTime === entry?.startedTime;

/** The record, if an automatic rollback followed the entry at this index. Such a rollback's entry always has a note. */
function recordAt(history: History, records: Records, index: number): AutoRollbackRecord | undefined {
  const isFollowed = history[index - 1]?.acceptedRisks && isRollback(history.slice(index - 1));
  return isFollowed && !isCompleted(history[index])
    ? records?.find((one) => isOfEntry(one, history[index]))
    : undefined;
}

/** The automatic rollback that brought the cluster to its newest release, if one did. */
export function latestAutoRollback(history: History, records: Records): AutoRollbackRecord | undefined {
  const [entry] = releaseEntries(history);
  return entry && recordAt(history, records, history.indexOf(entry) + 1);
}

/** The automatic rollback that ended the last attempt at a release, if one did. A mirror's name for it is the same release. */
export function autoRollbackOf(
  history: History,
  records: Records,
  release: ReleaseName,
): AutoRollbackRecord | undefined {
  const digest = digestInName(release.image);
  const isNamed = ({ image, version }: HistoryEntry): boolean =>
    digest ? digestInName(image) === digest : image === release.image && (release.version || version) === version;
  return recordAt(history, records, history.findIndex(isNamed));
}

export function describeAutoRollback({ version, failingSince, failure }: AutoRollbackRecord): string {
  return `${version} was rolled back automatically, as it had been failing since ${failingSince}: ${failure}`;
}

export function retryCommand({ version, image }: AutoRollbackRecord): string {
  return `keelson update --to ${shellWord(version)} --to-image ${shellWord(image)}`;
}
