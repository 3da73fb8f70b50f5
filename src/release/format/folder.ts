import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { bytesIn, type FileOnDisk } from "./files.ts";
import { type SizeGuard, sizeGuard } from "./limits.ts";
import { fileError, metadataFile, releaseFolders, type ReleaseFiles } from "./release.ts";

const maxFolderDepth = 8;

function* walk(root: string, folder: string): Generator<{ file: string; size: number }> {
  if (folder.split("/").length > maxFolderDepth) {
    throw fileError(folder, `folders are nested deeper than the limit of ${maxFolderDepth}`);
  }
  for (const name of fs.readdirSync(join(root, folder)).toSorted()) {
    const file = folder ? `${folder}/${name}` : name;
    const stats = fs.statSync(join(root, file), { throwIfNoEntry: false });
    if (stats?.isFile()) yield { file, size: stats.size };
    // Skip editors' lock files (hidden dangling links), and the hidden folders in which a mounted ConfigMap repeats its files.
    else if (name.startsWith(".")) continue;
    else if (stats?.isDirectory()) yield* walk(root, file);
    else throw fileError(file, stats ? "this is not a regular file" : "this link points to nothing");
  }
}

/** Sizes are checked before anything is read. */
function listFolders(root: string, folders: string[], guard = sizeGuard()): Map<string, FileOnDisk> {
  const listed = new Map<string, FileOnDisk>();
  for (const folder of folders) {
    for (const { file, size } of walk(root, folder)) {
      guard(file, size);
      listed.set(file, { path: join(root, file), length: size });
    }
  }
  return listed;
}

export function listReleaseFolder(dir: string): Map<string, FileOnDisk> {
  if (!fs.existsSync(join(dir, "release-manifests"))) {
    const cause = fs.existsSync(dir) ? "it has no release-manifests folder" : "it does not exist";
    throw new Error(`${dir} is not a release: ${cause}`);
  }
  const present = releaseFolders.filter((folder) => fs.existsSync(join(dir, folder)));
  return listFolders(dir, present);
}

async function readAll(listed: Map<string, FileOnDisk>): Promise<ReleaseFiles> {
  const files: ReleaseFiles = new Map();
  for (const [name, file] of listed) {
    files.set(name, bytesIn(file));
    if (files.size % 64 === 0) await setImmediate();
  }
  return files;
}

/** Every file under some folders of `root`, by path from `root`. */
export async function readFolders(root: string, folders: string[], guard?: SizeGuard): Promise<ReleaseFiles> {
  return readAll(listFolders(root, folders, guard));
}

export async function readReleaseFolder(dir: string): Promise<ReleaseFiles> {
  return readAll(listReleaseFolder(dir));
}

/** Writes into a folder that is new or empty, or with `replace` over an earlier release. A failure leaves it as it was. */
export function writeReleaseFolder(dir: string, files: ReleaseFiles, { replace = false } = {}): void {
  // Files left from another release would be read as part of this one.
  if (fs.existsSync(dir) && fs.readdirSync(dir).length > 0) {
    if (!replace) throw new Error(`${dir} is not empty`);
    if (!fs.existsSync(join(dir, metadataFile)))
      throw new Error(`${dir} is not empty, and holds no release to replace`);
  }
  fs.mkdirSync(dir, { recursive: true });
  const staging = fs.mkdtempSync(join(dir, ".writing-"));
  try {
    for (const folder of releaseFolders) fs.mkdirSync(join(staging, folder));
    for (const [file, bytes] of files) {
      fs.mkdirSync(dirname(join(staging, file)), { recursive: true });
      fs.writeFileSync(join(staging, file), bytes, { flag: "wx" });
    }
    for (const folder of fs.readdirSync(staging)) {
      if (fs.existsSync(join(dir, folder))) fs.renameSync(join(dir, folder), join(staging, `old-${folder}`));
      fs.renameSync(join(staging, folder), join(dir, folder));
    }
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
}
