import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { promisify } from "node:util";
import { createGunzip, createGzip } from "node:zlib";
import { codeOf } from "../../api/text.ts";
import { bytesOf, type Chunks, growingMemory, joinInto } from "../chunks.ts";

// zlib's streams work in the thread pool, so the event loop only ever handles one chunk.
const chunkSize = 64 * 1024;

/** It has finished with a chunk before it asks for the next, so the source may reuse its buffer. */
export async function gzip(chunks: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const stream = createGzip();
  const write = promisify<Uint8Array, void>((chunk, done) => stream.write(chunk, (error) => done(error)));
  const feed = async (): Promise<void> => {
    for await (const chunk of chunks) await write(chunk);
    stream.end();
  };
  const [compressed] = await Promise.all([joinInto(growingMemory(), stream), feed()]).finally(() => stream.destroy());
  // The header names the operating system, which would change the digest; 255 is "unknown".
  compressed[9] = 255;
  return compressed;
}

export async function* gunzip(chunks: Chunks): AsyncGenerator<Uint8Array> {
  const input = Readable.from(chunks, { objectMode: false });
  const output = input.pipe(createGunzip({ chunkSize }));
  input.on("error", (error) => output.destroy(error));
  try {
    yield* bytesOf(output);
    // zlib stops at trailing zeros. Drain the input, because its digest is only checked at its end.
    await finished(input.unpipe().resume());
  } catch (error) {
    if (codeOf(error) === "Z_BUF_ERROR") throw new Error("the archive is truncated", { cause: error });
    if (codeOf(error).startsWith("Z_")) throw new Error("the archive was altered or damaged", { cause: error });
    throw error;
  } finally {
    input.destroy();
  }
}

const gzipStart = /^1f8b08/;
/** A frame, or a skippable frame. */
const zstdStart = /^(?:28b52ffd|5.2a4d18)/;

/** Goes by the first bytes, as container runtimes do, because tools put the wrong media type on layers. */
export async function* decompress(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const rest = bytesOf(chunks);
  let start = Buffer.alloc(0);
  async function* whole(): AsyncGenerator<Uint8Array> {
    yield start;
    yield* rest;
  }
  try {
    while (start.length < 4) {
      const next = await rest.next();
      if (next.done) break;
      start = Buffer.concat([start, next.value]);
    }
    const magic = start.toString("hex", 0, 4);
    if (gzipStart.test(magic)) yield* gunzip(whole());
    else if (zstdStart.test(magic)) yield* (await import("./zstd.ts")).unzstd(whole());
    else yield* whole();
  } finally {
    // Not awaited, since a read may be pending.
    rest.return(undefined).catch(() => {});
  }
}
