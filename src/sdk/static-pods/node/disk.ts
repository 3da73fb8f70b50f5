import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isJsonObject, type JsonObject, parseJson, valueAt } from "../../../api/json.ts";
import { atRevision, revisionIn } from "../names.ts";
import { marksOf, type PodMarks } from "../pod-marks.ts";
import { ensureFolder, ensureRoot, type FileContent, inside, remove, replaceFile, syncFolder } from "./files.ts";
import { withLock } from "./lock.ts";

/** `pod` is the name of the ConfigMap that holds the pod, such as `etcd-pod`. */
export type DiskPlaces = { pod: string; resourceDir: string; manifestDir: string };

/** One static pod's files on a node, in upstream's layout. Change them only inside `locked`. */
export class PodDisk {
  /** The static pod's name, such as `etcd`. */
  readonly name: string;
  readonly manifestName: string;
  readonly #places: DiskPlaces;
  readonly #link: string;

  constructor(places: DiskPlaces) {
    this.#places = places;
    this.name = places.pod.replace(/-pod$/, "");
    this.manifestName = `${places.pod}.yaml`;
    this.#link = inside(places.resourceDir, `${this.name}-last-known-good`);
  }

  locked<T>(signal: AbortSignal, work: () => T): Promise<T> {
    return withLock(inside(this.#places.resourceDir, `${this.name}-installer.lock`), signal, work);
  }

  /** An empty folder, on the same file system as the revisions. */
  staging(): string {
    return emptyStaging(this.#places.resourceDir, this.#places.pod);
  }

  revisionDir(revision: number): string {
    return inside(this.#places.resourceDir, atRevision(this.#places.pod, revision));
  }

  /** In rising order. */
  revisions(): number[] {
    return readdirSync(this.#places.resourceDir, { withFileTypes: true })
      .flatMap((entry) => (entry.isDirectory() ? (revisionIn(this.#places.pod, entry.name) ?? []) : []))
      .toSorted((a, b) => a - b);
  }

  storedManifest(revision: number): JsonObject | undefined {
    return readManifest(join(this.revisionDir(revision), this.manifestName));
  }

  liveManifest(name = this.manifestName): JsonObject | undefined {
    return readManifest(inside(this.#places.manifestDir, name));
  }

  liveMarks(name = this.manifestName): PodMarks {
    return marksOf(this.liveManifest(name));
  }

  /** Hands a pod to the kubelet, which ignores the scratch file because of its leading dot. */
  publish(name: string, pod: JsonObject): void {
    const folder = ensureRoot(this.#places.manifestDir);
    replaceFile(inside(folder, name), manifestContent(pod), inside(folder, `.${this.#places.pod}.tmp`));
    syncFolder(folder);
  }

  withdraw(name: string): void {
    remove(inside(this.#places.manifestDir, name));
    syncFolder(this.#places.manifestDir);
  }

  lastKnownGood(): number | undefined {
    if (!lstatSync(this.#link, { throwIfNoEntry: false })?.isSymbolicLink()) return undefined;
    return revisionIn(this.#places.pod, basename(dirname(readlinkSync(this.#link))));
  }

  markGood(revision: number): void {
    if (this.lastKnownGood() === revision || !this.storedManifest(revision)) return;
    const scratch = join(this.staging(), "link");
    symlinkSync(join(this.revisionDir(revision), this.manifestName), scratch);
    renameSync(scratch, this.#link);
    syncFolder(this.#places.resourceDir);
  }
}

export function emptyStaging(root: string, pod: string): string {
  const parent = ensureFolder(ensureRoot(root), "staging", "installer");
  remove(inside(parent, pod));
  return ensureFolder(parent, pod);
}

export function manifestContent(pod: JsonObject): FileContent {
  return { bytes: Buffer.from(`${JSON.stringify(pod)}\n`), mode: 0o600 };
}

/** The pod with more annotations, and with the given UID. With none, the kubelet derives one from the content. */
export function stamped(pod: JsonObject, added: Record<string, string>, uid?: string): JsonObject {
  const [metadata, present] = [pod["metadata"], valueAt(pod, "metadata", "annotations")];
  const annotations = Object.keys(added).length > 0 ? { ...(isJsonObject(present) && present), ...added } : present;
  return { ...pod, metadata: { ...(isJsonObject(metadata) && metadata), uid, annotations } };
}

export function parseManifest(text: string): JsonObject | undefined {
  try {
    const pod = parseJson(text);
    return isJsonObject(pod) && pod["kind"] === "Pod" ? pod : undefined;
  } catch {
    return undefined;
  }
}

/** A manifest that no installer wrote, such as the YAML of a bootstrap, counts as none. */
function readManifest(path: string): JsonObject | undefined {
  return existsSync(path) ? parseManifest(readFileSync(path, "utf8")) : undefined;
}
