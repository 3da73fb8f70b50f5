import type { StoredRelease } from "../../api/release-state.ts";
import { hasCode } from "../../kube/errors.ts";
import type { ParseOptions } from "../../release/parse.ts";
import { bodyOf, type Release } from "../../release/release.ts";
import type { FindEarlier } from "../../rollout/content/replacement.ts";
import type { ReleaseStore } from "./store.ts";

/** Looks through the stored releases, oldest first. Few objects need this, so a release is not kept for longer than it must be. */
export function earlierManifests(
  store: ReleaseStore,
  stored: () => readonly StoredRelease[],
  { profile, exclude }: Pick<ParseOptions, "profile" | "exclude">,
): FindEarlier {
  const reading = new Map<string, WeakRef<Promise<Release | undefined>>>();
  const read = async ({ digest, image }: StoredRelease): Promise<Release | undefined> => {
    const { parseApart } = await import("./apart.ts");
    try {
      return await parseApart(await store.load(digest), { image, profile, exclude });
    } catch (error) {
      reading.delete(digest);
      // A copy that is damaged, or may not be read, stays so. An outage passes.
      if (hasCode(error, 0, 429, 500, 502, 503, 504)) throw error;
      return undefined;
    }
  };
  return async (key, digest) => {
    for (const one of stored().toReversed()) {
      const release = reading.get(one.digest)?.deref() ?? read(one);
      reading.set(one.digest, new WeakRef(release));
      const found = (await release)?.manifests.find((manifest) => manifest.key === key && manifest.digest === digest);
      if (found) return bodyOf(found);
    }
    return undefined;
  };
}
