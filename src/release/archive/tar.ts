import { Readable } from "node:stream";
import { extract, pack, type Header } from "tar-stream";
import { messageOf, truncate } from "../../api/text.ts";
import { type Chunks, joinChunks, joinInto } from "../chunks.ts";

export interface TarEntry {
  /** Relative, with no `.` or `..` and no slash at the end. */
  path: string;
  type: Header["type"];
  size: number;
  linkname: string;
  /** Where the content starts in the archive. */
  offset: number;
  /** Call it before asking for the next entry. With `memory`, the content is added to that. */
  read: (memory?: SharedArrayBuffer) => Promise<Buffer>;
}

export interface NewEntry {
  /** Ends with a slash for a folder. */
  path: string;
  size: number;
  content: () => Chunks;
}

export type ArchiveLimit = { bytes: number; entries: number };

const blockBytes = 512;
/** Stops an endless run of zeros, and leaves room for long names, padding and read-ahead. */
const maxBytesBetweenEntries = 16 * 2 ** 20;

export const paddedSize = (size: number): number => Math.ceil(size / blockBytes) * blockBytes;

export function quotePath(path: string): string {
  return JSON.stringify(truncate(path, 200));
}

export function checkLimit(limit: ArchiveLimit, bytes: number, entries = 0): void {
  if (bytes > limit.bytes) throw new Error(`the archive is larger than the limit of ${limit.bytes / 2 ** 30} GiB`);
  if (entries > limit.entries) throw new Error(`the archive has more than the limit of ${limit.entries} entries`);
}

/** The entries of an uncompressed archive. Limits are checked on each header, before its content is read. */
export async function* readTar(chunks: AsyncIterable<Uint8Array>, limit: ArchiveLimit): AsyncGenerator<TarEntry> {
  const parser = extract();
  let [received, end, count] = [0, 0, 0];
  let inputError: unknown;

  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      received += chunk.length;
      if (received > end + maxBytesBetweenEntries) throw new Error("the archive is damaged: it is mostly padding");
      yield chunk;
    }
  }
  const input = Readable.from(counted(), { objectMode: false }).on("error", (error) => {
    inputError = error;
    parser.destroy(error);
  });
  const rethrow = (error: unknown): never => {
    if (inputError) throw inputError;
    if (/unexpected end/i.test(messageOf(error))) throw new Error("the archive is truncated");
    throw new Error("the archive is damaged, or is not a tar archive", { cause: error });
  };
  input.on("data", (chunk: Buffer) => parser.write(chunk) || input.pause()).on("end", () => parser.end(undefined));
  parser.on("drain", () => input.resume());

  try {
    const entries = parser[Symbol.asyncIterator]();
    for (;;) {
      const next = await entries.next().catch(rethrow);
      if (next.done) break;
      const stream = next.value;
      const { name, type } = stream.header;
      const linkname = stream.header.linkname || "";
      const size = type === "directory" ? 0 : stream.header.size;
      const offset = stream.offset + blockBytes;
      end = offset + paddedSize(size);
      checkLimit(limit, end, ++count);
      if (linkname.length > 4096) throw new Error(`the target of the link ${quotePath(name)} is too long`);
      const read: TarEntry["read"] = (memory) =>
        (memory ? joinInto(memory, stream) : joinChunks(stream)).catch(rethrow);
      yield { path: safePath(name), type, size, linkname, offset, read };
      stream.resume();
    }
    // tar-stream does not notice an archive that is cut between two entries.
    if (received < end + blockBytes) throw new Error("the archive is truncated");
  } finally {
    input.destroy();
    parser.destroy();
  }
}

function safePath(name: string): string {
  const parts = name.split("/").filter((part) => part !== "" && part !== ".");
  if (parts.includes("..") || (name.startsWith("/") && parts.length > 0)) {
    throw new Error(`the path ${quotePath(name)} leaves the archive's folder`);
  }
  if (name.length > 4096 || parts.length > 64) throw new Error(`the path ${quotePath(name)} is too long`);
  return parts.join("/");
}

/** The blocks that `writeTar` puts before an entry's content: one, or more for a long name. */
export async function tarHeader({ path, size }: NewEntry): Promise<Buffer> {
  const archive = pack();
  const type = path.endsWith("/") ? "directory" : "file";
  archive.entry({ name: path, type, size, mtime: new Date(0) }).on("error", () => {});
  await new Promise<void>((resolve) => archive.once("readable", resolve));
  const parts: Uint8Array[] = [];
  for (let part: unknown; (part = archive.read()) instanceof Uint8Array;) parts.push(part);
  archive.destroy();
  return Buffer.concat(parts);
}

/**
 * An archive with no times or owners, so that the same entries give the same bytes. It asks for an entry's content only
 * when all before it has been taken.
 */
export async function* writeTar(entries: Iterable<NewEntry>): AsyncGenerator<Uint8Array> {
  for (const entry of entries) {
    yield await tarHeader(entry);
    yield* entry.content();
    if (entry.size % blockBytes > 0) yield Buffer.alloc(paddedSize(entry.size) - entry.size);
  }
  yield Buffer.alloc(2 * blockBytes);
}
