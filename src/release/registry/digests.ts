import { createHash } from "node:crypto";
import type { Chunks } from "../chunks.ts";

export function algorithmOf(digest: string): string {
  return digest.slice(0, digest.indexOf(":"));
}

export function digestOfBytes(bytes: Uint8Array, algorithm = "sha256"): string {
  return `${algorithm}:${createHash(algorithm).update(bytes).digest("hex")}`;
}

/** Yields the chunks, and the last one only after size and digest have been verified. */
export async function* verifiedChunks(
  chunks: Chunks,
  expected: { digest: string; size: number },
): AsyncGenerator<Uint8Array> {
  const algorithm = algorithmOf(expected.digest);
  const hash = createHash(algorithm);
  let size = 0;
  let last: Uint8Array | undefined;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > expected.size) throw new Error(`${expected.digest} is longer than its stated ${expected.size} bytes`);
    hash.update(chunk);
    if (last) yield last;
    last = chunk;
  }
  if (size < expected.size) throw new Error(`${expected.digest} is truncated: ${size} of ${expected.size} bytes`);
  const actual = `${algorithm}:${hash.digest("hex")}`;
  if (actual !== expected.digest) throw new DigestMismatchError(expected.digest, actual);
  if (last) yield last;
}

export class DigestMismatchError extends Error {
  readonly digest: string;

  constructor(expected: string, actual: string) {
    super(`the content of ${expected} was altered or damaged: its digest is ${actual}`);
    this.digest = expected;
  }
}
