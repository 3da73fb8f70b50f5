import { expect, onTestFinished, test } from "vitest";
import { createLimit } from "../../../src/fleet/limit.ts";

test("tasks run in order and within the limit, also after one fails", async () => {
  const limit = createLimit(2);
  const seen: number[][] = [];
  let running = 0;
  const task = async (index: number) => {
    seen.push([index, ++running]);
    await new Promise(setImmediate);
    running--;
    if (index === 0) throw new Error("failed");
  };
  await Promise.allSettled([0, 1, 2, 3].map((index) => limit(() => task(index))));
  expect(seen).toEqual([
    [0, 1],
    [1, 2],
    [2, 2],
    [3, 2],
  ]);
});

test("with patience, a task that hangs gives way to the next", async () => {
  const limit = createLimit(1, 5);
  void limit(() => new Promise((resolve) => onTestFinished(() => resolve(0))));
  expect(await limit(async () => "ran")).toBe("ran");
});
