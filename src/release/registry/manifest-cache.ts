import type { Manifest } from "./oci.ts";

const maxManifests = 64;
const maxManifestBytes = 64 * 1024;

/** The manifests that were read last, by repository and digest. Docker Hub counts each GET of a manifest as a pull. */
export class ManifestCache {
  readonly #manifests = new Map<string, Manifest>();

  get(repository: string, digest: string): Manifest | undefined {
    return this.#manifests.get(`${repository}@${digest}`);
  }

  add(repository: string, manifest: Manifest): void {
    if (manifest.bytes.length > maxManifestBytes) return;
    this.#manifests.set(`${repository}@${manifest.digest}`, manifest);
    const [oldest = ""] = this.#manifests.keys();
    if (this.#manifests.size > maxManifests) this.#manifests.delete(oldest);
  }
}
