import { createLogUpdate } from "log-update";
import type { Progress } from "../../release/registry/transfer.ts";

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function describe({ blobs, doneBlobs, bytes, doneBytes, reusedBytes }: Progress): string {
  const share = `${Math.floor((100 * doneBytes) / Math.max(bytes, 1))}%`;
  const reused = reusedBytes > 0 ? `, ${formatBytes(reusedBytes)} already there` : "";
  return `${share}: ${formatBytes(doneBytes)} of ${formatBytes(bytes)}, ${doneBlobs} of ${blobs} blobs${reused}`;
}

type Display = { update: (progress: Progress) => void; clear: () => void; latest: () => Progress | undefined };

/** One line that is redrawn on a terminal, and a line every ten seconds anywhere else. */
export function showProgress(output: NodeJS.WriteStream, now = () => performance.now()): Display {
  const redraw = output.isTTY && process.env["TERM"] !== "dumb" && createLogUpdate(output, { showCursor: true });
  const write = (progress: Progress): unknown =>
    redraw ? redraw(`Copying ${describe(progress)}`) : output.write(`Copying ${describe(progress)}\n`);
  let [shownAt, latest]: [number, Progress?] = [now()];
  return {
    update: (progress: Progress): void => {
      latest = progress;
      if (now() - shownAt < (redraw ? 200 : 10_000)) return;
      shownAt = now();
      write(progress);
    },
    clear: (): void => (redraw ? redraw.clear() : undefined),
    latest: () => latest,
  };
}
