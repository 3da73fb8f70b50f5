export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** A stream's types do not say that it carries bytes. */
export async function* bytesOf(stream: AsyncIterable<unknown>): AsyncGenerator<Buffer> {
  for await (const chunk of stream) {
    if (!(chunk instanceof Uint8Array)) throw new TypeError("a stream gave something other than bytes");
    // A Buffer that has crossed to a worker thread is a plain array there.
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  }
}
