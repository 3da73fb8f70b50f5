import { posix } from "node:path";
import { growingMemory } from "../chunks.ts";
import { sizeGuard } from "../format/limits.ts";
import { releaseFolders, type ReleaseFiles } from "../format/release.ts";
import { quotePath, readTar, type TarEntry } from "./tar.ts";

/** For one decompressed layer, with all its files. The release's own files have a lower limit, in format/limits.ts. */
export const layerLimit = { bytes: 4 * 2 ** 30, entries: 30_000 };
/** A file of this name hides all that lower layers have in its folder. */
export const opaqueMarker = ".wh..wh..opq";
const whiteoutPrefix = ".wh.";

type Item = { content: Uint8Array } | { link: string };

export const pathError = (path: string, problem: string): Error => new Error(`${quotePath(path)}: ${problem}`);

/** The release folders of a stack of layers, as a container would see them. */
export class Overlay {
  readonly #items = new Map<string, Item>();
  readonly #hidden = new Set<string>();
  /** A folder hides a lower file of the same name, but merges with a lower folder. */
  readonly #folders = new Set<string>();
  readonly #memory = growingMemory();
  readonly #guard = sizeGuard(pathError);
  readonly #isWanted: (path: string) => boolean;

  constructor(isWanted = isInRelease) {
    this.#isWanted = isWanted;
  }

  /** Adds an uncompressed layer below those added so far. Returns the release paths in it, hidden or not. */
  async addLowerLayer(layer: AsyncIterable<Uint8Array>): Promise<string[]> {
    const paths: string[] = [];
    // Applied after the loop: a layer hides files of lower layers, never its own.
    const toHide: string[] = [];
    for await (const entry of readTar(layer, layerLimit)) {
      const removed = whiteoutTarget(entry.path);
      const path = removed ?? entry.path;
      if (removed !== "." && !this.#isWanted(path)) continue;
      const isFile = removed === undefined && entry.type !== "directory";
      const isVisible = isFile && !this.#isHidden(path) && !this.#folders.has(path);
      // Every recorded path takes memory, so it counts, except the two release folders and their opaque markers.
      if (isFile || path.includes("/")) this.#guard(path, isVisible ? entry.size : 0);
      if (isFile || removed !== undefined) toHide.push(path);
      else this.#folders.add(path);
      if (isFile) paths.push(path);
      if (!isVisible) continue;
      const item = await readItem(entry, this.#memory);
      // A hard link has the content of its target in this layer, and a hidden target was not read.
      if (entry.type === "link" && "link" in item && this.#isHidden(item.link))
        throw new Error(`the hard link ${quotePath(path)} is to a file that a later layer replaces or removes`);
      this.#items.set(path, item);
    }
    for (const path of toHide) this.#hidden.add(path);
    return paths;
  }

  #contentOf(path: string): Uint8Array {
    let item = this.#items.get(path);
    for (let hops = 0; item && "link" in item && hops < 8; hops++) item = this.#items.get(item.link);
    if (!item || "link" in item) throw new Error(`the link ${quotePath(path)} leads to no file`);
    return item.content;
  }

  files(): ReleaseFiles {
    const result: ReleaseFiles = new Map();
    for (const [path, item] of [...this.#items].toSorted(([a], [b]) => (a < b ? -1 : 1))) {
      const content = this.#contentOf(path);
      if ("link" in item) this.#guard(path, content.length);
      result.set(path, content);
    }
    return result;
  }

  /** Whether both release folders are opaque, so that lower layers need not be read. */
  isOpaque(): boolean {
    return releaseFolders.every((folder) => this.#isHidden(folder));
  }

  #isHidden(path: string): boolean {
    return this.#hidden.has(path) || (path !== "." && this.#isHidden(posix.dirname(path)));
  }
}

export function isInRelease(path: string): boolean {
  return releaseFolders.some((folder) => folder === topFolder(path));
}

function topFolder(path: string): string {
  return path.slice(0, `${path}/`.indexOf("/"));
}

function whiteoutTarget(path: string): string | undefined {
  const name = posix.basename(path);
  if (name === opaqueMarker) return posix.dirname(path);
  if (!name.startsWith(whiteoutPrefix)) return undefined;
  return path.slice(0, -name.length) + name.slice(whiteoutPrefix.length);
}

async function readItem({ path, type, linkname, read }: TarEntry, memory: SharedArrayBuffer): Promise<Item> {
  if (type === "symlink" || type === "link") {
    // A hard link is relative to the archive, a symbolic link to its own folder.
    const link = posix.join(type === "link" ? "." : posix.dirname(path), linkname);
    if (linkname.startsWith("/") || topFolder(link) !== topFolder(path) || !path.includes("/")) {
      throw new Error(`the link ${quotePath(path)} leaves its folder, for ${quotePath(linkname)}`);
    }
    return { link };
  }
  if (!path.includes("/")) throw new Error(`${quotePath(path)} is not a folder`);
  if (type !== "file") throw new Error(`${quotePath(path)} is not a regular file`);
  // A backslash separates folders on Windows.
  if (path.includes("\\") || path.includes("\0")) throw new Error(`the path ${quotePath(path)} is not a plain name`);
  return { content: await read(memory) };
}
