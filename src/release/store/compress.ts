import { brotliCompressSync, constants } from "node:zlib";
import { append, growingMemory } from "../chunks.ts";
import type { Manifest } from "../format/release.ts";

/** A shorter manifest gains too little to be worth decompressing at each use. */
const minLength = 4096;
/** Twice as fast as zlib, for the same size. */
const params = { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_LGWIN]: 18 };

/** For manifests that stay in memory. A CRD shrinks to a fifth, and moves from the heap to a buffer that they all share. */
export function manifestCompressor(): (manifest: Manifest) => Manifest {
  const memory = growingMemory();
  return (manifest) => {
    const { content } = manifest;
    if (typeof content !== "string" || content.length < minLength) return manifest;
    return { ...manifest, content: append(memory, brotliCompressSync(content, { params })) };
  };
}
