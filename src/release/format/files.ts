// Files that stay on disk until they are needed. The C library keeps the memory of a whole release after it is freed.
import { createHash } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";

export type FileOnDisk = { path: string; length: number };
export type FileContent = Uint8Array | FileOnDisk;
/** By their path in the release. */
export type LazyFiles = ReadonlyMap<string, FileContent>;

/** For small files, a blocking read is five times faster than an asynchronous one. */
export const bytesIn = (file: FileContent): Uint8Array => ("path" in file ? readFileSync(file.path) : file);

/** Returns a function that reads any of `files` into one buffer, so that each result is valid only until the next call. */
export function sharedReader(files: LazyFiles): (file: FileContent) => Uint8Array {
  const lengths = [...files.values()].map((file) => ("path" in file ? file.length : 0));
  const buffer = Buffer.allocUnsafeSlow(1 + lengths.reduce((a, b) => Math.max(a, b), 0));
  return (file) => {
    if (!("path" in file)) return file;
    const descriptor = openSync(file.path, "r");
    try {
      let end = 0;
      for (let count = 1; count > 0; end += count) count = readSync(descriptor, buffer, end, buffer.length - end, null);
      if (end !== file.length)
        throw Object.assign(new Error(`${file.path} changed while it was being read`), { code: "EAGAIN" });
      return buffer.subarray(0, end);
    } finally {
      closeSync(descriptor);
    }
  };
}

/** Covers the names and the contents. */
export function digestOfFiles(files: LazyFiles): string {
  const [hash, read] = [createHash("sha256"), sharedReader(files)];
  for (const [name, file] of files) hash.update(`${JSON.stringify(name)}${file.length}:`).update(read(file));
  return hash.digest("hex");
}
