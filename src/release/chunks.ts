export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Types a stream's chunks as Buffers. */
export async function* bytesOf(stream: AsyncIterable<unknown>): AsyncGenerator<Buffer> {
  for await (const chunk of stream) {
    if (!(chunk instanceof Uint8Array)) throw new TypeError("a stream gave something other than bytes");
    // A Buffer that was sent to a worker thread arrives as a Uint8Array.
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  }
}

/** Not `buffer` of node:stream/consumers, whose copy through a Blob adds 9 MiB to the peak for an OpenShift release. */
export async function joinChunks(stream: AsyncIterable<unknown>): Promise<Buffer> {
  const parts: Buffer[] = [];
  for await (const part of bytesOf(stream)) parts.push(part);
  return Buffer.concat(parts);
}

/**
 * For megabytes that stay in memory. V8 maps a growable buffer itself, and returns it to the system when it is freed,
 * where the C library would keep it. Only the addresses are reserved beforehand. It is shared, so that it passes to a
 * worker and back without a copy.
 */
export const growingMemory = (): SharedArrayBuffer => new SharedArrayBuffer(0, { maxByteLength: 2 ** 30 });

/** Returns the copy that is in `memory`. */
export function append(memory: SharedArrayBuffer, bytes: Uint8Array): Uint8Array {
  const start = memory.byteLength;
  memory.grow(start + bytes.length);
  const copy = new Uint8Array(memory, start, bytes.length);
  copy.set(bytes);
  return copy;
}

/** Like `joinChunks`, at the end of `memory`. */
export async function joinInto(memory: SharedArrayBuffer, chunks: AsyncIterable<unknown>): Promise<Buffer> {
  const start = memory.byteLength;
  for await (const chunk of bytesOf(chunks)) append(memory, chunk);
  return Buffer.from(memory, start, memory.byteLength - start);
}
