import { sameJson } from "../../api/json.ts";
import type { StoredRelease } from "../../api/release-state.ts";
import { messageOf } from "../../api/text.ts";
import { writtenDigest } from "../../desired/object.ts";
import type { Logger } from "../../kube/log.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { jsonOf, type Manifest, type Release } from "../../release/format/release.ts";

type Options = { log: Logger; read: (stored: StoredRelease) => Promise<Release | undefined>; onChange: () => void };

export type AbandonedSearch = {
  /** The releases of abandoned updates. */
  releases: readonly StoredRelease[];
  /** By object key, the digest of the manifest that was last applied. */
  applied: ReadonlyMap<string, string>;
  /** The manifests that are already in memory. Undefined if no search is needed yet. */
  loaded: readonly Manifest[] | undefined;
};

const idOf = (key: string, digest: string): string => `${key} ${digest}`;
const manifestId = (manifest: Manifest): string => idOf(manifest.key, writtenDigest(manifest));

/**
 * Finds the manifests that abandoned updates applied to objects, so that those objects can be repaired. There may be any
 * number of such releases, so they are read one at a time, and only the matching manifests stay in memory.
 */
export class AbandonedManifests {
  readonly #options: Options;
  readonly #queue: WorkQueue;
  #releases: readonly StoredRelease[] = [];
  #found: readonly (readonly Manifest[])[] = [];
  /** The IDs that have been searched for in `#releases`, and those of them whose search has not finished. */
  #searched = new Set<string>();
  #pending = new Set<string>();

  constructor(options: Options) {
    this.#options = options;
    this.#queue = new WorkQueue({
      run: () => this.#search(),
      onFailure: (_key, { error }) =>
        options.log.warn({ error: messageOf(error) }, "cannot read an earlier release; retrying"),
    });
  }

  /** No list has two manifests for one object. */
  get found(): readonly (readonly Manifest[])[] {
    return this.#found;
  }

  /** Searches in the background for each applied manifest that is not loaded, and drops those that no longer apply. */
  retain({ releases, applied, loaded }: AbandonedSearch): void {
    if (!sameJson(releases, this.#releases)) {
      const inUse = this.#found.flat().filter((one) => applied.get(one.key) === writtenDigest(one));
      this.#releases = releases;
      this.#found = releases.length > 0 && inUse.length > 0 ? [inUse] : [];
      this.#searched = new Set();
      this.#pending = new Set();
    }
    if (!loaded || releases.length === 0) return;
    const known = new Set([...loaded, ...this.#found.flat()].map(manifestId));
    for (const [key, digest] of applied) {
      const id = idOf(key, digest);
      if (known.has(id) || this.#searched.has(id)) continue;
      this.#searched.add(id);
      this.#pending.add(id);
      this.#queue.add("");
    }
  }

  stop(): Promise<void> {
    this.#pending = new Set();
    return this.#queue.stop();
  }

  async #search(): Promise<void> {
    const pending = this.#pending;
    const wanted = new Set(pending);
    for (const stored of this.#releases) {
      if (wanted.size === 0 || pending !== this.#pending) return;
      const { manifests = [] } = (await this.#options.read(stored)) ?? {};
      const found = manifests.filter((one) => !one.delete && wanted.delete(manifestId(one)));
      for (const one of found) pending.delete(manifestId(one));
      // Copied, because the originals keep the buffer of the whole release in memory.
      if (found.length > 0) this.#found = [...this.#found, found.map((one) => ({ ...one, content: jsonOf(one) }))];
      this.#options.onChange();
    }
    for (const id of wanted) pending.delete(id);
  }
}
