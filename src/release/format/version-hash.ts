import { unicodeEscape } from "../../api/text.ts";
import { fnv64 } from "./fnv.ts";
import { jsonOf, type Release } from "./release.ts";
import { type Features, fitsFeatures } from "./select.ts";

/** ClusterVersion's `status.versionHash`, as upstream computes it. Capabilities and overrides play no part. */
export function versionHash(release: Pick<Release, "manifests">, features: Features): string {
  const hash = fnv64();
  for (const manifest of release.manifests) {
    if (!fitsFeatures(manifest, features)) continue;
    // Go's JSON encoder escapes these five.
    hash.update(Buffer.from(jsonOf(manifest).replaceAll(/[<>&\u2028\u2029]/g, unicodeEscape)));
  }
  return `${hash.digest().toString("base64url")}=`;
}
