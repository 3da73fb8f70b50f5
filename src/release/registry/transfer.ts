import { retryDelay, sleep } from "../../kube/backoff.ts";
import type { Chunks } from "../chunks.ts";
import { isInterrupted } from "../http/errors.ts";

/** `reusedBytes` is the part of `doneBytes` that the target already had, or could mount. */
export type Progress = { blobs: number; doneBlobs: number; bytes: number; doneBytes: number; reusedBytes: number };

export interface TransferOptions {
  /** Called for every chunk. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

const concurrency = 4;
const maxAttempts = 4;

/** Works on a few items at a time. After a failure it starts no more, and throws once the others have ended. */
export async function inParallel<Item, Result>(
  items: readonly Item[],
  work: (item: Item, failed: AbortSignal) => Promise<Result>,
): Promise<Result[]> {
  const [results, remaining, failure] = [new Array<Result>(), items.entries(), new AbortController()];
  async function worker(): Promise<void> {
    for (const [index, item] of remaining) {
      failure.signal.throwIfAborted();
      results[index] = await work(item, failure.signal);
    }
  }
  await Promise.all(Array.from({ length: concurrency }, () => worker().catch((error) => failure.abort(error))));
  failure.signal.throwIfAborted();
  return results;
}

/** Streams each blob into `store`, which reads `content` only if it needs to. A cut connection is retried. */
export async function transferBlobs<Blob extends { size: number; content: () => Chunks }>(
  blobs: readonly Blob[],
  store: (blob: Blob, content: () => Chunks) => Promise<void>,
  { onProgress, signal }: TransferOptions = {},
): Promise<void> {
  const bytes = blobs.reduce((sum, { size }) => sum + size, 0);
  const progress: Progress = { blobs: blobs.length, doneBlobs: 0, bytes, doneBytes: 0, reusedBytes: 0 };

  async function transfer(blob: Blob, failed: AbortSignal): Promise<void> {
    let counted = 0;
    function reach(position: number): void {
      progress.doneBytes += position - counted;
      counted = position;
      onProgress?.(progress);
    }
    async function* content(): AsyncGenerator<Uint8Array> {
      let position = 0;
      for await (const chunk of blob.content()) {
        failed.throwIfAborted();
        reach((position += chunk.length));
        yield chunk;
      }
    }
    for (let attempt = 1; ; attempt++) {
      try {
        await store(blob, content);
        break;
      } catch (error) {
        if (attempt === maxAttempts || failed.aborted || !isInterrupted(error)) throw error;
        await sleep(retryDelay(attempt + 2), signal);
      }
    }
    if (counted === 0) progress.reusedBytes += blob.size;
    progress.doneBlobs++;
    reach(blob.size);
  }
  // The largest first, so that none is left to run alone at the end.
  await inParallel(
    blobs.toSorted((a, b) => b.size - a.size),
    transfer,
  );
}
