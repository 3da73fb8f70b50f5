import { stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KubeObject, refOf } from "../../api/object.ts";
import type { StoredRelease } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Release } from "../../release/release.ts";
import { shortHash } from "../../rollout/content/stamp.ts";
import type { Packed } from "./apart.ts";

/** The type carries the version of this format: the bytes of `packRelease`, cut into numbered parts. */
const secretType = "keelson.dev/release.v1";
const releaseLabel = "keelson.dev/release";
/** No such host can exist. */
const seedPrefix = "keelson.invalid/release@";
/** A Secret holds a mebibyte at most. */
const partBytes = 900 * 1024;

const idOf = (digest: string): string => digest.slice(digest.indexOf(":") + 1).slice(0, 20);
const partName = (id: string, index: number, count: number): string => `keelson-release-${id}-${index + 1}-of-${count}`;
const isWhole = (parts: KubeObject[]): boolean =>
  parts.length > 0 && parts.every(({ metadata }) => metadata.name.endsWith(`-of-${parts.length}`));

/** Tells a release from another with the same name, as happens while one is being written. */
export function fingerprintOf({ manifests }: Release): string {
  return shortHash(manifests.map(({ file, digest }) => [file, digest]));
}

/** The name of a release that is in no registry, but was put straight into the store. */
export const seedImage = (digest: string): string => seedPrefix + digest;

export function seedDigest(image: string): string | undefined {
  return image.startsWith(seedPrefix) ? image.slice(seedPrefix.length) : undefined;
}

export function secretsOf({ bytes, digest }: Packed, namespace: string): KubeObject[] {
  const count = Math.ceil(bytes.length / partBytes);
  return Array.from({ length: count }, (_, index) => ({
    ...kinds.secret,
    metadata: { namespace, name: partName(idOf(digest), index, count), labels: { [releaseLabel]: idOf(digest) } },
    type: secretType,
    data: { part: Buffer.from(bytes.subarray(index * partBytes, (index + 1) * partBytes)).toString("base64") },
  }));
}

/** Keeps releases in the cluster, so that a restart needs no registry. They are Secrets because a release may hold some. */
export class ReleaseStore {
  readonly #client: KubeClient;
  readonly #namespace: string;

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async has(digest: string): Promise<boolean> {
    return isWhole(await this.#list(`${releaseLabel}=${idOf(digest)}`, true));
  }

  async load(digest: string): Promise<Packed> {
    const parts = await this.#list(`${releaseLabel}=${idOf(digest)}`, false);
    if (!isWhole(parts)) throw new Error("some of its Secrets are missing");
    const inOrder = parts.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name, "en", { numeric: true }));
    return {
      bytes: Buffer.concat(inOrder.map((part) => Buffer.from(stringAt(part, "data", "part") ?? "", "base64"))),
      digest,
    };
  }

  /** Returns the digest under which they are kept. */
  async save(packed: Packed): Promise<string> {
    for (const secret of secretsOf(packed, this.#namespace)) await this.#client.apply(secret, { metadataOnly: true });
    return packed.digest;
  }

  async removeAllBut(kept: readonly StoredRelease[]): Promise<void> {
    const ids = kept.map(({ digest }) => idOf(digest));
    for (const part of await this.#list(releaseLabel, true))
      if (!ids.includes(part.metadata.labels?.[releaseLabel] ?? "")) await this.#client.delete(refOf(part));
  }

  async #list(labelSelector: string, metadataOnly: boolean): Promise<KubeObject[]> {
    const selection = {
      ...kinds.secret,
      namespace: this.#namespace,
      labelSelector,
      fieldSelector: `type=${secretType}`,
    };
    return (await this.#client.list(selection, { metadataOnly })).items;
  }
}
