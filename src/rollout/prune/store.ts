import { sameJson } from "../../api/json.ts";
import type { ReleaseStateStatus } from "../../api/release-state.ts";
import { decodeRecord, encodeRecord, type Entry, leftoversIn, type WrittenRecord } from "./record.ts";

export type SavedWritten = Pick<ReleaseStateStatus, "written" | "leftovers">;

/** Holds the record of what was written, and knows whether the current plan's objects are on record in ReleaseState. */
export class RecordStore {
  readonly #save: () => Promise<void>;
  #record: WrittenRecord | undefined;
  /** Not in `#record` yet. Copying its entries for each of these would take quadratic time. */
  readonly #replacements = new Map<Entry, Entry | undefined>();
  /** As it was read, until it changes: another build of Node.js compresses to other bytes, which must not cause a write. */
  #encoded: string | undefined;
  #isStored = true;
  #saving: Promise<void> | undefined;

  constructor({ written }: SavedWritten, save: () => Promise<void>) {
    this.#save = save;
    this.#record = decodeRecord(written);
    this.#encoded = this.#record && written;
  }

  get record(): WrittenRecord | undefined {
    this.#applyReplacements();
    return this.#record;
  }

  get isStored(): boolean {
    return this.#isStored;
  }

  get saved(): SavedWritten {
    const { record } = this;
    this.#encoded ??= record && encodeRecord(record);
    return { written: this.#encoded, leftovers: leftoversIn(record).length || undefined };
  }

  /** Takes a record that may name new objects, which must not be written before `stored` has resolved. */
  set(record: WrittenRecord | undefined): void {
    if (sameJson(record, this.record)) return;
    [this.#record, this.#encoded, this.#isStored, this.#saving] = [record, undefined, false, undefined];
  }

  /** Replaces or removes an entry, unless a newer plan has done so. It goes with the next write of the status. */
  replace(entry: Entry, next: Entry | undefined): void {
    if (!this.#replacements.has(entry) && !sameJson(entry, next)) this.#replacements.set(entry, next);
  }

  async stored(): Promise<void> {
    while (!this.#isStored) {
      const saving = (this.#saving ??= this.#save());
      try {
        await saving;
        this.#isStored ||= saving === this.#saving;
      } finally {
        if (saving === this.#saving) this.#saving = undefined;
      }
    }
  }

  #applyReplacements(): void {
    const [record, replacements] = [this.#record, this.#replacements];
    if (replacements.size > 0 && record?.entries.some((one) => replacements.has(one))) {
      const entries = record.entries.flatMap((one) => (replacements.has(one) ? (replacements.get(one) ?? []) : one));
      [this.#record, this.#encoded] = [{ ...record, entries }, undefined];
    }
    replacements.clear();
  }
}
