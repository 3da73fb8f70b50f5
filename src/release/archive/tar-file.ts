// A tar archive on disk, whose entries can be read and written in any order.
import { createReadStream } from "node:fs";
import { type FileHandle, lstat, open, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf, messageOf } from "../../api/text.ts";
import type { Chunks } from "../chunks.ts";
import { verifiedChunks } from "../registry/digests.ts";
import { transferBlobs, type TransferOptions } from "../registry/transfer.ts";
import { type ArchiveLimit, checkLimit, type NewEntry, paddedSize, readTar, type TarEntry, tarHeader } from "./tar.ts";

export interface WriteOptions extends TransferOptions {
  /** After a failure, leaves the partial file for the next try. */
  keepPartial?: boolean;
}

type FileEntry = NewEntry & { digest: string };
type PlacedEntry = FileEntry & { header: Buffer; start: number };

/** Reading past a smaller entry is quicker than starting again behind it. */
const seekBytes = 2 ** 17;
const trailerBytes = 1024;

/** Like `readTar`, but it seeks over large entries. */
export async function* readTarFile(path: string, limit: ArchiveLimit): AsyncGenerator<TarEntry> {
  let count = 0;
  for (let next: number | undefined = 0; next !== undefined;) {
    const start: number = next;
    next = undefined;
    for await (const entry of readTar(createReadStream(path, start > 0 ? { start } : {}), limit)) {
      const offset = start + entry.offset;
      checkLimit(limit, offset + entry.size, ++count);
      yield { ...entry, offset };
      if (entry.size < seekBytes) continue;
      next = offset + paddedSize(entry.size);
      break;
    }
  }
}

export function readRange(path: string, start: number, size: number): Chunks {
  return size > 0 ? createReadStream(path, { start, end: start + size - 1, highWaterMark: 2 ** 18 }) : [];
}

/**
 * Writes several entries at a time, each at its final place in a partial file, which then replaces `path`. It takes
 * over the partial file of a process that has ended, and keeps the entries there that match their digest.
 */
export async function writeTarFile(path: string, entries: FileEntry[], options: WriteOptions = {}): Promise<void> {
  const placed: PlacedEntry[] = [];
  let end = 0;
  for (const entry of entries) {
    const header = await tarHeader(entry);
    placed.push({ ...entry, header, start: end + header.length });
    end += header.length + paddedSize(entry.size);
  }
  const partial = `${path}.${process.pid}.partial`;
  let file: FileHandle | undefined;
  try {
    const resumes = await takeOverPartial(path, partial);
    const opened = (file = await open(partial, resumes ? "r+" : "wx"));
    async function store(entry: PlacedEntry, content: () => Chunks): Promise<void> {
      const { header, start, size } = entry;
      if (!resumes || !(await isWritten(opened, partial, entry))) await writeAt(opened, start, content());
      await writeAt(opened, start + size, [Buffer.alloc(paddedSize(size) - size)]);
      await writeAt(opened, start - header.length, [header]);
    }
    await transferBlobs(placed, store, options);
    await writeAt(file, end, [Buffer.alloc(trailerBytes)]);
    await file.truncate(end + trailerBytes);
    await file.sync();
    await file.close();
    await rename(partial, path);
  } catch (error) {
    await file?.close();
    const kept = file && options.keepPartial;
    if (file && !kept) await rm(partial, { force: true });
    const hint = kept ? `. Run the command again to go on from ${partial}` : "";
    throw new Error(`cannot write ${path}: ${messageOf(error)}${hint}`, { cause: error });
  }
}

async function writeAt(file: FileHandle, position: number, chunks: Chunks): Promise<void> {
  for await (const chunk of chunks) {
    for (let done = 0; done < chunk.length;) {
      done += (await file.write(chunk, done, chunk.length - done, position + done)).bytesWritten;
    }
    position += chunk.length;
  }
}

/** The header is written last, so it spares hashing what was never finished. After a power cut, it proves nothing. */
async function isWritten(file: FileHandle, path: string, entry: PlacedEntry): Promise<boolean> {
  const { header, start, size } = entry;
  const { buffer } = await file.read(Buffer.alloc(header.length), 0, header.length, start - header.length);
  if (!buffer.equals(header)) return false;
  try {
    for await (const _ of verifiedChunks(readRange(path, start, size), entry));
    return true;
  } catch {
    return false;
  }
}

/** Renaming is atomic, so two processes never write to one partial file. */
async function takeOverPartial(path: string, partial: string): Promise<boolean> {
  for (const name of await readdir(dirname(path))) {
    const [, target, pid] = /^(.*)\.(\d+)\.partial$/.exec(name) ?? [];
    if (target !== basename(path) || isAnotherProcess(Number(pid))) continue;
    const found = join(dirname(path), name);
    try {
      if (!(await lstat(found)).isFile()) continue;
      await rename(found, partial);
      return true;
    } catch {
      // Another process was quicker, or it is another user's.
    }
  }
  return false;
}

/** In a container, each run may get the same ID. */
function isAnotherProcess(pid: number): boolean {
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
