/** One run of one key. */
export type Sync = {
  /** The same for every run of this controller and key. */
  id: string;
  /** The key's object has been deleted. */
  gone: boolean;
  /** It runs because `recheck` asked for it. */
  isRecheck: boolean;
  ended: boolean;
  /** The management state keeps its controller from running. */
  halted: () => boolean;
  /** Runs the key again soon. */
  recheck: () => void;
};

export type SyncResult = "success" | "error" | "halted";

export type PerKeyRules<T> = {
  /** The objects that a value lists. */
  objects?: (value: T) => string[];
  /** What a value says is wrong or unfinished, if anything. */
  problem?: (value: T) => string | undefined;
  /** What is left of a value when the sync that set it has succeeded. */
  onSuccess?: (value: T, sync: Sync) => T;
  onChange: () => void;
};

type Entry<T> = {
  value: T;
  sync: Sync | undefined;
  /** No key stands behind it, so the next value from anywhere replaces it. */
  orphan: boolean;
  /** The value when the key's last sync ended. */
  settled?: T;
};

const outside = "";

/** One part of the status, such as a condition, of which each key has its own value. */
export class PerKey<T> {
  readonly #entries = new Map<string, Entry<T>>();
  readonly #rules: PerKeyRules<T>;

  constructor(rules: PerKeyRules<T>) {
    this.#rules = rules;
  }

  /** The newest is last. Those of halted controllers count only while there are no others. */
  values(): T[] {
    const running = this.#running();
    return (running.length > 0 ? running : [...this.#entries.values()]).map(({ value }) => value);
  }

  get(sync: Sync | undefined): T | undefined {
    return this.#entries.get(sync?.id ?? outside)?.value;
  }

  /** A value from outside any sync is an orphan, unless it is `lasting`. */
  set(sync: Sync | undefined, value: T, lasting = false): void {
    const id = sync?.id ?? outside;
    const settled = this.#entries.get(id)?.settled;
    for (const [each, { orphan }] of this.#entries) if (orphan || each === id) this.#entries.delete(each);
    this.#entries.set(id, { value, sync, settled, orphan: sync ? sync.gone && sync.ended : !lasting });
    if (!sync) this.#recheckOthers(id, undefined, value, true);
    this.#rules.onChange();
  }

  /** A sync that succeeds replaces all that its key has said. One that fails withdraws nothing. */
  settle(sync: Sync, result: SyncResult): void {
    const entry = this.#entries.get(sync.id);
    if (!entry) return;
    const { objects, problem, onSuccess, onChange } = this.#rules;
    const [before, spoke] = [entry.settled, entry.sync === sync];
    if (spoke && result === "success" && onSuccess) entry.value = onSuccess(entry.value, sync);
    entry.settled = entry.value;
    if (sync.gone ? result !== "error" : !spoke && result === "success") {
      // The last value stays, since silence is no news, unless it is about an object that has gone.
      const obsolete = sync.gone && (objects?.(entry.value).length || (!spoke && problem?.(entry.value)));
      if (obsolete || this.#running().some((other) => other !== entry)) this.#entries.delete(sync.id);
      entry.orphan = true;
    }
    const after = entry.orphan ? undefined : entry.value;
    this.#recheckOthers(sync.id, before, after, spoke && !sync.isRecheck);
    onChange();
  }

  #running(): Entry<T>[] {
    return [...this.#entries.values()].filter(({ sync }) => !sync?.halted());
  }

  /**
   * A sync may speak for all keys, as in `set(type, watch.list().some(isBroken))`, and then the values of the others
   * go out of date. So a key is run again when it still has what this one withdrew, or with `contest` any problem that
   * this one does not report. A recheck does not contest, or two keys could run each other for ever.
   */
  #recheckOthers(id: string, before: T | undefined, after: T | undefined, contest: boolean): void {
    const { objects, problem } = this.#rules;
    const items = (value: T | undefined): string[] =>
      value === undefined ? [] : [objects?.(value) ?? [], problem?.(value) ?? []].flat();
    const kept = new Set(items(after));
    const withdrawn = new Set(items(before).filter((item) => !kept.has(item)));
    for (const [each, { value, sync, orphan }] of this.#entries) {
      if (each === id || orphan) continue;
      const theirs = contest ? problem?.(value) : undefined;
      if ((theirs && !kept.has(theirs)) || (withdrawn.size > 0 && items(value).some((item) => withdrawn.has(item))))
        sync?.recheck();
    }
  }
}
