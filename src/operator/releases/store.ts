import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { StoredRelease } from "../../api/release-state.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Logger } from "../../kube/log.ts";
import type { ParseOptions } from "../../release/format/parse.ts";
import type { Release } from "../../release/format/release.ts";
import { CorruptReleaseError, fingerprintOf, ReleaseSecrets, seedDigest } from "../../release/store/secrets.ts";
import type { Packed } from "../../release/store/worker.ts";
import { isAmong, isCompleted, isSameRelease } from "../../updates/history.ts";
import { BackgroundWrites } from "../background-writes.ts";
import type { NewProblem } from "../status/problems.ts";
import type { LoadedRelease } from "./lookup.ts";
import { isRetained, mainEntries } from "./retention.ts";

type Options = {
  client: KubeClient;
  namespace: string;
  log: Logger;
  /** What releases are parsed with. */
  flags: Pick<ParseOptions, "profile" | "exclude">;
  /** Called when what is stored, lost or failing may have changed. */
  onChange: () => void;
  onPacked: (release: Release, packed: Packed) => void;
};

type Entry = {
  record: StoredRelease;
  /** It has been written to the cluster at some time, so it belongs in `status.stored`. */
  wasWritten: boolean;
  /** Its Secrets are in the cluster, as far as is known. */
  isIntact: boolean;
  /** Kept until the Secrets are written, and after that only for `mainEntries`. */
  packed?: Packed;
};

const isLost = ({ isIntact, packed }: Entry): boolean => !isIntact && !packed;

/** The work queue's only key, which failures quote. */
const key = "the store of releases";
const largeRelease = 200;

/** Stores each accepted release in Secrets, restores those that are deleted or altered, and removes old ones. */
export class ReleaseStore {
  readonly #options: Options;
  readonly #secrets: ReleaseSecrets;
  readonly #writes: BackgroundWrites;
  readonly #watching = new AbortController();
  #watch: ObjectCache | undefined;
  /** Newest first. */
  #entries: Entry[];
  #history: readonly HistoryEntry[] = [];
  #accepted: Release | undefined;
  readonly #toPack = new Map<Release, LoadedRelease["source"]>();
  /** Nothing is pruned until an update has been seen, so that a restart with a newer Keelson causes no write. */
  #hasSeenUpdate = false;
  /** Unlisted Secrets are deleted only after a release is added or dropped: `keelson install` writes some before they are listed. */
  #mayRemove = false;
  #needsSync = true;
  /** Set until `status.stored`, which a deleted ReleaseState takes with it, has been rebuilt for this history. */
  #recoverFor: readonly HistoryEntry[] = [];

  /** `stored` is as the previous process left it. */
  constructor(stored: readonly StoredRelease[], options: Options) {
    this.#options = options;
    this.#secrets = new ReleaseSecrets(options.client, options.namespace);
    this.#entries = stored.map((record) => ({ record, wasWritten: true, isIntact: true }));
    this.#writes = new BackgroundWrites(options, () => this.#sync(), options.onChange);
  }

  /** For `status.stored`. */
  get written(): StoredRelease[] {
    return this.#records(({ wasWritten }) => wasWritten);
  }

  /** Those whose Secrets are in the cluster. */
  get intact(): StoredRelease[] {
    return this.#records(({ isIntact }) => isIntact);
  }

  get available(): StoredRelease[] {
    return this.#records((entry) => !isLost(entry));
  }

  /** Those whose Secrets are missing or corrupt, and whose bytes are not in memory. */
  get lost(): StoredRelease[] {
    return this.#records(isLost);
  }

  get problems(): NewProblem[] {
    return this.#writes.problems;
  }

  /** Whether the Secrets have been checked since this process started. */
  get isChecked(): boolean {
    return this.#watch !== undefined && this.#writes.isChecked;
  }

  /** Gives the history that this process found at its start, in case `status.stored` was lost. */
  recoverFrom(history: readonly HistoryEntry[]): void {
    if (this.#entries.length === 0) this.#recoverFor = history;
  }

  /** Lost ones included. */
  async list(): Promise<StoredRelease[]> {
    await this.#recover();
    return this.#records(() => true);
  }

  async load(digest: string): Promise<Packed> {
    const entry = this.#entries.find(({ record }) => record.digest === digest);
    const packed = entry?.packed ?? (await this.#secrets.load(digest));
    if (entry && isAmong(entry.record, mainEntries(this.#history))) entry.packed = packed;
    return packed;
  }

  /**
   * Stores `accepted`, unless it could not be loaded, and prunes by `history`. Packing a large release takes CPU time, so
   * one that is safe in a local folder waits until the rollout is no longer busy.
   */
  retain(accepted: LoadedRelease | undefined, history: readonly HistoryEntry[], isRolloutBusy: boolean): void {
    const isNew = accepted !== undefined && accepted.release !== this.#accepted;
    if (isNew) this.#toPack.set(accepted.release, accepted.source);
    this.#accepted = accepted?.release;
    this.#history = history;
    this.#hasSeenUpdate ||= !isCompleted(history[0]);
    const hasChanged = this.#prune() || isNew;
    this.#mayRemove ||= hasChanged;
    this.#needsSync ||= hasChanged;
    const canWait = accepted && "folder" in accepted.source && accepted.release.manifests.length > largeRelease;
    if (this.#needsSync && !(canWait && isRolloutBusy)) this.sync();
  }

  /** Stores a lost release that has been loaded again. */
  restore({ release, source }: LoadedRelease): void {
    if (this.#toPack.has(release)) return;
    this.#toPack.set(release, source);
    this.sync();
  }

  forget(record: StoredRelease): void {
    this.#entries = this.#entries.filter((entry) => entry.record !== record);
  }

  /** Compares the Secrets with what they should hold, now and whenever they change. */
  sync(): void {
    const { client, log } = this.#options;
    const onChange = (): void => this.#writes.add(key);
    this.#needsSync = false;
    onChange();
    const options = { log, onChange, metadataOnly: true, signal: this.#watching.signal };
    this.#watch ??= new ObjectCache(client, this.#secrets.selection, options);
  }

  stop(): Promise<void> {
    this.#watching.abort();
    return this.#writes.stop();
  }

  #records(matches: (entry: Entry) => boolean): StoredRelease[] {
    return this.#entries.filter(matches).map(({ record }) => record);
  }

  /** Returns whether a release was dropped. */
  #prune(): boolean {
    const [before, main] = [this.#entries.length, mainEntries(this.#history)];
    if (this.#hasSeenUpdate) this.#entries = this.#entries.filter(({ record }) => isRetained(record, this.#history));
    for (const entry of this.#entries) if (entry.isIntact && !isAmong(entry.record, main)) entry.packed = undefined;
    return this.#entries.length < before;
  }

  async #recover(): Promise<void> {
    if (this.#recoverFor.length === 0) return;
    const annotated = await this.#secrets.records();
    const history = this.#recoverFor;
    // Another call may have finished first.
    if (history.length === 0) return;
    const seeds = history.flatMap(({ image, version = "" }) => {
      const digest = seedDigest(image);
      return digest && isRetained({ image, version }, history) ? { version, image, digest, fingerprint: "" } : [];
    });
    for (const record of [...annotated, ...seeds])
      if (!isAmong(record, this.written)) this.#entries.push({ record, wasWritten: true, isIntact: true });
    this.#recoverFor = [];
  }

  async #sync(): Promise<void> {
    await this.#recover();
    for (const [release, source] of this.#toPack) {
      await this.#add(release, source);
      this.#toPack.delete(release);
    }
    this.#prune();
    const secrets = await this.#secrets.list();
    // Otherwise a watch that was disconnected would not report a Secret that was created and deleted meanwhile.
    for (const secret of secrets) this.#watch?.record(secret);
    for (const entry of this.#entries) {
      const needsBytes = !entry.packed && isAmong(entry.record, mainEntries(this.#history));
      if (entry.isIntact && !needsBytes && this.#secrets.isUnchanged(entry.record.digest, secrets)) continue;
      await this.#repair(entry);
      this.#prune();
    }
    if (!this.#mayRemove || this.#toPack.size > 0) return;
    const kept = this.#records(() => true);
    await this.#secrets.removeAllBut(kept, secrets);
    this.#mayRemove = this.#toPack.size > 0 || this.#entries.length < kept.length;
  }

  async #add(release: Release, source: LoadedRelease["source"]): Promise<void> {
    const { version, image, imagesFrom } = release;
    const fingerprint = fingerprintOf(release);
    const known = this.#entries.find(({ record }) => isSameRelease(record, release));
    const isUnchanged = known?.record.fingerprint === fingerprint;
    // Another build of Node.js packs the same folder to different bytes, which must not cause a write.
    const packed =
      ("folder" in source && isUnchanged && (await this.#read(known))) ||
      (await pack(release, source, this.#options.flags));
    this.#options.onPacked(release, packed);
    const wasWritten = (isUnchanged || known?.record.digest === packed.digest) && known.wasWritten;
    const record = { version, image, fingerprint, digest: packed.digest, ...(imagesFrom && { imagesFrom }) };
    const entry: Entry = { record, packed, wasWritten, isIntact: false };
    this.#entries =
      known && !isSameRelease(release, this.#history[0])
        ? this.#entries.map((one) => (one === known ? entry : one))
        : [entry, ...this.#entries.filter((one) => one !== known)];
  }

  /** Undefined if the Secrets are missing or corrupt. */
  #read({ record }: Entry): Promise<Packed | undefined> {
    return this.#secrets.load(record.digest).catch((error: unknown) => {
      if (error instanceof CorruptReleaseError) return undefined;
      throw error;
    });
  }

  async #repair(entry: Entry): Promise<void> {
    const { packed, record } = entry;
    const found = await this.#read(entry);
    if (!found && packed) {
      entry.isIntact = false;
      await this.#secrets.save(packed, record);
      if (entry.wasWritten) this.#options.log.info({ version: record.version }, "restored a stored release");
    }
    entry.packed ??= found;
    entry.isIntact = entry.packed !== undefined;
    entry.wasWritten ||= entry.isIntact;
  }
}

async function pack(release: Release, source: LoadedRelease["source"], flags: Options["flags"]): Promise<Packed> {
  if ("packed" in source) return source.packed;
  const { packForStore } = await import("../../release/store/pack.ts");
  const options = { image: release.image, profile: flags.profile, exclude: flags.exclude };
  return packForStore("files" in source ? source.files : source.folder, release, options);
}
