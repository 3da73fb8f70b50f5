import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { StoredRelease } from "../../api/release-state.ts";
import { messageOf } from "../../api/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Logger } from "../../kube/log.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { isCompleted } from "../../updates/history.ts";
import type { NewProblem } from "../status/problems.ts";
import type { Held } from "./library.ts";
import { fingerprintOf, ReleaseStore } from "./store.ts";

type Named = { version?: string; image: string };
type KeeperParts = { client: KubeClient; namespace: string; log: Logger; onChange: () => void };
type Task = { held: Held; history: readonly HistoryEntry[] };

/** The number of history entries whose signatures stay in the cluster. */
const signaturesKept = 10;
const largeRelease = 200;
/** These take about six seconds. */
const routineFailures = 8;

export function isSameRelease(a: Named | undefined, b: Named | undefined): boolean {
  return a !== undefined && a.image === b?.image && a.version === b.version;
}

/** The entries whose content objects may still hold: the one before the newest, and those back to the last completed. */
export function earlierEntries(history: readonly HistoryEntry[]): HistoryEntry[] {
  const older = history.slice(1);
  return older.slice(0, Math.max(1, older.findIndex(isCompleted) + 1)).slice(0, 3);
}

/** Stores each accepted release and its signatures in the background, and drops those that are of no more use. */
export class Keeper {
  readonly store: ReleaseStore;
  stored: StoredRelease[];
  readonly #parts: KeeperParts;
  readonly #queue: WorkQueue;
  readonly #failing = new Map<string, string>();
  #latest: Task | undefined;
  /** A release that is replaced before it was stored is still the one that objects beyond a barrier hold. */
  readonly #unstored = new Set<Held>();

  constructor(parts: KeeperParts, stored: StoredRelease[]) {
    this.#parts = parts;
    this.store = new ReleaseStore(parts.client, parts.namespace);
    this.stored = stored;
    this.#queue = new WorkQueue({
      run: async (key) => {
        if (this.#latest) await (key === "files" ? this.#saveAll() : this.#saveSignatures(this.#latest));
        if (this.#failing.delete(key)) parts.onChange();
      },
      onFailure: (key, { error, failures }) => {
        parts.log.warn({ part: key, error: messageOf(error) }, "cannot store the release in the cluster; retrying");
        if (failures < routineFailures || this.#failing.has(key)) return;
        this.#failing.set(key, `the release's ${key} cannot be stored: ${messageOf(error)}`);
        parts.onChange();
      },
    });
  }

  get problems(): NewProblem[] {
    return [...this.#failing.values()].map((message) => ({ reason: "StoreNotWritable", message }));
  }

  /** A large release that is safe in its folder is not packed while the rollout is `busy`, and needs the processor. */
  keep(held: Held, history: readonly HistoryEntry[], busy: boolean): void {
    const canWait = held.folder !== undefined && held.release.manifests.length > largeRelease;
    if (held === this.#latest?.held || (busy && canWait)) return;
    this.#latest = { held, history };
    this.#unstored.add(held);
    for (const one of this.#unstored) if (!this.#isUseful(one.release)) this.#unstored.delete(one);
    this.#queue.add("files");
    if (held.verified) this.#queue.add("signatures");
  }

  /** Lets a save that has begun end. */
  stop(): Promise<void> {
    return this.#queue.stop();
  }

  #isUseful(release: Named): boolean {
    const history = this.#latest?.history ?? [];
    return [history[0], ...earlierEntries(history)].some((entry) => isSameRelease(entry, release));
  }

  async #saveAll(): Promise<void> {
    for (const held of this.#unstored) {
      const { version, image } = held.release;
      const fingerprint = fingerprintOf(held.release);
      const record = { version, image, fingerprint, digest: await this.#save(held, fingerprint) };
      this.stored = [record, ...this.stored.filter((one) => !isSameRelease(one, record) && this.#isUseful(one))];
      this.#unstored.delete(held);
      // The files of a pulled release are large, and now have a better home.
      Object.assign(held, { files: undefined, storedAs: record.digest });
      this.#parts.onChange();
    }
    await this.store.removeAllBut(this.stored);
  }

  async #save({ release, files, folder, storedAs }: Held, fingerprint: string): Promise<string> {
    const { packApart } = await import("./apart.ts");
    if (files) return this.store.save(await packApart(files));
    const known = this.stored.find((one) => isSameRelease(one, release) && one.fingerprint === fingerprint);
    if (folder === undefined) return storedAs ?? "";
    if (known && (await this.store.has(known.digest))) return known.digest;
    return this.store.save(await packApart(folder));
  }

  async #saveSignatures({ held: { verified }, history }: Task): Promise<void> {
    if (!verified) return;
    const { saveSignatures } = await import("../sources/signatures.ts");
    const kept = history.slice(0, signaturesKept).map(({ image }) => image);
    await saveSignatures(this.#parts.client, this.#parts.namespace, verified, kept);
  }
}
