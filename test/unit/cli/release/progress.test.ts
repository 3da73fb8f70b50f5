import { expect, test } from "vitest";
import { showProgress } from "../../../../src/cli/release/progress.ts";

test("a log gets a line of progress every ten seconds", () => {
  const lines: string[] = [];
  let seconds = 0;
  const { update } = showProgress({ write: (line: string) => lines.push(line) } as any, () => seconds * 1000);
  for (; seconds < 25; seconds++)
    update({ blobs: 4, doneBlobs: 1, bytes: 2 ** 30, doneBytes: seconds * 2 ** 25, reusedBytes: 2048 });
  expect(lines).toEqual([
    "Copying 31%: 320.0 MiB of 1.0 GiB, 1 of 4 blobs, 2.0 KiB already there\n",
    "Copying 62%: 640.0 MiB of 1.0 GiB, 1 of 4 blobs, 2.0 KiB already there\n",
  ]);
});
