import type { StoredRelease } from "../../api/release-state.ts";
import type { KubeObject } from "../../api/object.ts";
import { hasCode } from "../../kube/errors.ts";
import type { ParseOptions } from "../format/parse.ts";
import { bodyOf, type Manifest, type Release } from "../format/release.ts";
import { CorruptReleaseError, type ReleaseSecrets } from "./secrets.ts";
import { ContentError, type Packed, parseInWorker } from "./worker.ts";

type Store = Pick<ReleaseSecrets, "load">;
type Flags = Pick<ParseOptions, "profile" | "exclude">;

/** Reads a stored release from its index, and parses it if that cannot be used. `packed` has been checked against its digest. */
export async function readPacked(packed: Packed, options: ParseOptions): Promise<Release> {
  const { readIndex } = await import("./release-index.ts");
  // If the archive is damaged, parsing it says how.
  return (
    (await readIndex(packed.bytes, options).catch(() => undefined)) ??
    parseInWorker(packed, { ...options, trustsIndex: true })
  );
}

/** Undefined if the stored copy is corrupt or access is forbidden. Any other error is thrown, since a retry may succeed. */
export async function readStored(store: Store, stored: StoredRelease, flags: Flags): Promise<Release | undefined> {
  const options = { image: stored.image, profile: flags.profile, exclude: flags.exclude };
  try {
    return await readPacked(await store.load(stored.digest), options);
  } catch (error) {
    if (error instanceof CorruptReleaseError || error instanceof ContentError || hasCode(error, 403)) return undefined;
    throw error;
  }
}

/**
 * Finds a manifest in the stored releases, oldest first. Few objects need this, so parsed releases are held only weakly.
 * `asApplied` gives a release's manifests with the values that they were applied with.
 */
export function storedManifestFinder(
  store: Store,
  stored: () => readonly StoredRelease[],
  flags: Flags,
  asApplied: (release: Release) => readonly Manifest[],
): (key: string, digest: string) => Promise<KubeObject | undefined> {
  const reading = new Map<string, WeakRef<Promise<Release | undefined>>>();
  return async (key, digest) => {
    for (const one of stored().toReversed()) {
      const pending = reading.get(one.digest)?.deref() ?? readStored(store, one, flags);
      reading.set(one.digest, new WeakRef(pending));
      let release: Release | undefined;
      try {
        release = await pending;
      } finally {
        if (!release) reading.delete(one.digest);
      }
      const found =
        release &&
        asApplied({ ...release, manifests: release.manifests.filter((one) => one.key === key) }).find(
          (one) => one.digest === digest,
        );
      if (found) return bodyOf(found);
    }
    return undefined;
  };
}
