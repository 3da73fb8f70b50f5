// These are synchronous, so that a signal handler never runs between two steps of a write.
import {
  chmodSync,
  closeSync,
  fchmodSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";

export type FileContent = { bytes: Buffer; mode: number };

const folderMode = 0o755;
const longestNameBytes = 255;

/** A path one level down. Every name that comes from a cluster or a flag goes through here. */
export function inside(folder: string, name: string): string {
  if (["", ".", ".."].includes(name) || /[/\\]/.test(name) || name.includes("\0"))
    throw new Error(`${JSON.stringify(name)} cannot be the name of a file`);
  if (Buffer.byteLength(name) > longestNameBytes) throw new Error(`the file name ${name.slice(0, 40)}… is too long`);
  return join(folder, name);
}

/** Makes the entries of a folder survive a power cut. */
export function syncFolder(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}

/** Makes a folder that was given by a flag. Links on the way to it are the administrator's, and are followed. */
export function ensureRoot(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })) return path;
  ensureRoot(dirname(path));
  return makeFolder(path);
}

/** Makes folders of our own under `root`. A link in the place of one is removed, since it could lead elsewhere. */
export function ensureFolder(root: string, ...names: string[]): string {
  return names.reduce((parent, name) => {
    const path = inside(parent, name);
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (found && !found.isDirectory()) remove(path);
    return found?.isDirectory() && (found.mode & 0o777) === folderMode ? path : makeFolder(path);
  }, root);
}

function makeFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  chmodSync(path, folderMode);
  syncFolder(dirname(path));
  return path;
}

/** Replaces a file by one rename from `scratch`, which must be on the same file system. An equal file is left alone. */
export function replaceFile(path: string, { bytes, mode }: FileContent, scratch: string): void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found?.isFile() && (found.mode & 0o777) === mode && readFileSync(path).equals(bytes)) return;
  remove(scratch);
  const descriptor = openSync(scratch, "wx", 0o600);
  try {
    writeFileSync(descriptor, bytes);
    fchmodSync(descriptor, mode);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
  if (found?.isDirectory()) remove(path);
  renameSync(scratch, path);
}

/** Makes a folder hold exactly these files. */
export function fillFolder(folder: string, files: ReadonlyMap<string, FileContent>, scratch: string): void {
  for (const [name, content] of files) replaceFile(inside(folder, name), content, scratch);
  for (const name of readdirSync(folder)) if (!files.has(name)) remove(join(folder, name));
  syncFolder(folder);
}
