import { Batched } from "../batched.ts";

/** One run of one key. */
export type Sync = {
  /** The same for every run of this controller and key. */
  id: string;
  /** The key's object has been deleted. */
  isDeleted: boolean;
  /** This run was started by `recheck`. */
  isRecheck: boolean;
  ended: boolean;
  /** Whether the management state currently disables its controller. */
  isDisabled: () => boolean;
  /** Runs the key again soon. */
  recheck: () => void;
};

export type SyncResult = "success" | "error" | "disabled";

export type PerKeyRules<T> = {
  /** The objects that a value lists. */
  objects?: (value: T) => string[];
  /** The problem that a value reports, if any. */
  problem?: (value: T) => string | undefined;
  /** Prunes a value once the sync that set it has succeeded. */
  onSuccess?: (value: T, sync: Sync) => T;
  /** With many keys, one call covers several changes. */
  onChange: () => void;
};

type Entry<T> = {
  value: T;
  sync: Sync | undefined;
  /** The value when the key's last sync ended. */
  lastSynced?: T;
};

const outsideSync = "";

/** One part of the status, such as a condition, with a separate value for each controller key. */
export class PerKey<T> {
  readonly #entries = new Map<string, Entry<T>>();
  /** No key owns these entries, so the next value from any source replaces them. */
  readonly #orphans = new Set<string>();
  readonly #rules: PerKeyRules<T>;
  /** Since the last batch: the items that keys no longer report, and the problems (or none) that they do, each by whom. */
  readonly #dropped = new Map<string, string>();
  readonly #reported = new Map<string | undefined, string>();
  readonly #changed = new Batched(() => {
    this.#recheckOthers();
    this.#rules.onChange();
  });

  constructor(rules: PerKeyRules<T>) {
    this.#rules = rules;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Calls `onChange` now for any changes that it has not covered yet. */
  flush(): void {
    this.#changed.flush();
  }

  /** Oldest first. The values of disabled controllers are returned only if there are no others. */
  values(): T[] {
    const running = [...this.#entries.values()].filter(isRunning);
    return (running.length > 0 ? running : [...this.#entries.values()]).map(({ value }) => value);
  }

  get(sync: Sync | undefined): T | undefined {
    return this.#entries.get(sync?.id ?? outsideSync)?.value;
  }

  /** A value set outside any sync is an orphan, unless it is `persistent`. */
  set(sync: Sync | undefined, value: T, persistent = false): void {
    const id = sync?.id ?? outsideSync;
    const lastSynced = this.#entries.get(id)?.lastSynced;
    for (const each of [...this.#orphans, id]) this.#entries.delete(each);
    this.#orphans.clear();
    this.#entries.set(id, { value, sync, lastSynced });
    if (sync ? sync.isDeleted && sync.ended : !persistent) this.#orphans.add(id);
    if (!sync) this.#noteChange(id, undefined, value, true);
    this.#changed.request(this.size);
  }

  /** Ends a sync. Success replaces everything that its key reported before; failure removes nothing. */
  endSync(sync: Sync, result: SyncResult): void {
    const entry = this.#entries.get(sync.id);
    if (!entry) return;
    const { objects, problem, onSuccess } = this.#rules;
    const [before, wasSet] = [entry.lastSynced, entry.sync === sync];
    if (wasSet && result === "success" && onSuccess) entry.value = onSuccess(entry.value, sync);
    entry.lastSynced = entry.value;
    if (sync.isDeleted ? result !== "error" : !wasSet && result === "success") {
      // The only remaining value is kept, unless it is about a deleted object: not reporting is not a change.
      const obsolete = sync.isDeleted && (objects?.(entry.value).length || (!wasSet && problem?.(entry.value)));
      if (obsolete || this.#isAnotherRunning(entry)) this.#entries.delete(sync.id);
      else this.#orphans.add(sync.id);
    }
    const after = this.#orphans.has(sync.id) ? undefined : this.get(sync);
    this.#noteChange(sync.id, before, after, wasSet && !sync.isRecheck);
    this.#changed.request(this.size);
  }

  #isAnotherRunning(entry: Entry<T>): boolean {
    for (const other of this.#entries.values()) if (other !== entry && isRunning(other)) return true;
    return false;
  }

  #itemsOf(value: T | undefined): string[] {
    const { objects, problem } = this.#rules;
    return value === undefined ? [] : [objects?.(value) ?? [], problem?.(value) ?? []].flat();
  }

  #noteChange(id: string, before: T | undefined, after: T | undefined, checkProblems: boolean): void {
    const kept = new Set(this.#itemsOf(after));
    for (const item of this.#itemsOf(before)) if (!kept.has(item)) this.#dropped.set(item, id);
    if (checkProblems) this.#reported.set(after === undefined ? undefined : this.#rules.problem?.(after), id);
  }

  /**
   * A sync may report for all keys, as in `set(type, watch.list().some(isBroken))`, which outdates the other keys'
   * values. So another key is run again if it still reports something that this one dropped, or any problem that this
   * one does not report. A recheck does not cause the latter, or two keys could trigger each other for ever.
   */
  #recheckOthers(): void {
    if (this.#dropped.size + this.#reported.size === 0) return;
    const reported = [...this.#reported];
    for (const [id, { value, sync }] of this.#entries) {
      if (this.#orphans.has(id)) continue;
      const problem = reported.length > 0 && this.#rules.problem?.(value);
      const isDisputed = problem && reported.some(([other, by]) => by !== id && other !== problem);
      const isDropped = (item: string): boolean => (this.#dropped.get(item) ?? id) !== id;
      if (isDisputed || (this.#dropped.size > 0 && this.#itemsOf(value).some(isDropped))) sync?.recheck();
    }
    this.#dropped.clear();
    this.#reported.clear();
  }
}

function isRunning({ sync }: Entry<unknown>): boolean {
  return !sync?.isDisabled();
}
