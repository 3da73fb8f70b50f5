import { tryParseJson } from "../../api/json.ts";
import { type KubeObject, refOf } from "../../api/object.ts";
import { type StoredRelease, storedReleaseSchema } from "../../api/release-state.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { DigestMismatchError, digestOfBytes } from "../registry/digests.ts";
import type { Release } from "../format/release.ts";
import { shortHash } from "../../api/hash.ts";
import { reservedRegistry } from "../registry/reference.ts";
import { idIn, idOf, joinParts, type PartsFormat, selectParts, splitParts, writeParts } from "./parts.ts";
import type { Packed } from "./worker.ts";

/** The parts hold the bytes of `packRelease`. */
const format: PartsFormat = { type: "keelson.dev/release.v1", label: "keelson.dev/release", prefix: "keelson-release" };
/** A copy of the release's entry in ReleaseState's `status.stored`, in case ReleaseState is deleted. */
const recordAnnotation = "keelson.dev/stored";
const seedPrefix = `${reservedRegistry}/release@`;

const versionsOf = (parts: KubeObject[]): string =>
  parts
    .map(({ metadata }) => `${metadata.uid}:${metadata.resourceVersion}`)
    .toSorted()
    .join();

/** The Secrets are missing, or do not match the digest. */
export class CorruptReleaseError extends Error {}

/** Distinguishes two releases with the same version and image, such as a folder before and after an edit. */
export function fingerprintOf({ manifests }: Release): string {
  return shortHash(manifests.map(({ file, digest }) => [file, digest]));
}

/** The image name of a release that `keelson install` read from files and stored directly. */
export const seedImage = (digest: string): string => seedPrefix + digest;

export function seedDigest(image: string): string | undefined {
  return image.startsWith(seedPrefix) ? image.slice(seedPrefix.length) : undefined;
}

export const secretsOf = (packed: Packed, namespace: string): KubeObject[] => [
  ...splitParts(format, namespace, packed),
];

/** Reads and writes stored releases. */
export class ReleaseSecrets {
  readonly selection: Selection;
  readonly #client: KubeClient;
  readonly #namespace: string;
  /** By ID, the resource versions of the Secrets when they were last verified. */
  readonly #verified = new Map<string, string>();

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
    this.selection = selectParts(format, namespace);
  }

  /** The metadata of every part. */
  async list(): Promise<KubeObject[]> {
    return (await this.#client.list(this.selection, { metadataOnly: true })).items;
  }

  /** The `status.stored` entries, from the Secrets' annotations. */
  async records(): Promise<StoredRelease[]> {
    return (await this.list()).flatMap(
      ({ metadata }) =>
        storedReleaseSchema.safeParse(tryParseJson(metadata.annotations?.[recordAnnotation] ?? "")).data ?? [],
    );
  }

  /** Whether the release's Secrets in `listed` are unchanged since they were loaded or saved. */
  isUnchanged(digest: string, listed: KubeObject[]): boolean {
    const id = idOf(digest);
    return this.#verified.get(id) === versionsOf(listed.filter((part) => idIn(format, part) === id));
  }

  async load(digest: string): Promise<Packed> {
    const parts = (await this.#client.list(selectParts(format, this.#namespace, digest))).items;
    const bytes = joinParts(parts);
    if (!bytes) throw new CorruptReleaseError("some of its Secrets are missing");
    const actual = digestOfBytes(bytes);
    if (actual !== digest) throw new CorruptReleaseError(new DigestMismatchError(digest, actual).message);
    this.#verified.set(idOf(digest), versionsOf(parts));
    return { bytes, digest };
  }

  async save(packed: Packed, record: StoredRelease): Promise<void> {
    const selection = selectParts(format, this.#namespace, packed.digest);
    const annotations = { [recordAnnotation]: JSON.stringify(record) };
    const parts = splitParts(format, this.#namespace, packed);
    this.#verified.set(idOf(packed.digest), versionsOf(await writeParts(this.#client, selection, parts, annotations)));
  }

  async removeAllBut(kept: readonly StoredRelease[], listed: KubeObject[]): Promise<void> {
    const ids = new Set(kept.map(({ digest }) => idOf(digest)));
    for (const part of listed.filter((one) => !ids.has(idIn(format, one)))) {
      await this.#client.delete(refOf(part));
      this.#verified.delete(idIn(format, part));
    }
  }
}
