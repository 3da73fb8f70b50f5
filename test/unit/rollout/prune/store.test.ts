import { expect, test } from "vitest";
import { RecordStore } from "../../../../src/rollout/prune/store.ts";

const record = (version: string): any => ({
  format: 1,
  release: { version, image: "" },
  isComplete: true,
  entries: [],
});

test("a record that changes during a save is saved again, and a failed save does not count", async () => {
  const saves: { resolve: () => void; reject: (error: Error) => void }[] = [];
  const store = new RecordStore({}, () => new Promise((resolve, reject) => saves.push({ resolve, reject })));
  store.set(record("1"));
  const waiting = Promise.all([store.stored(), store.stored()]);
  store.set(record("2"));
  saves[0]!.resolve();
  await expect.poll(() => saves.length).toBe(2);
  saves[1]!.reject(new Error("refused"));
  await expect(waiting).rejects.toThrow("refused");
  expect(store.isStored).toBe(false);
  const again = store.stored();
  saves[2]!.resolve();
  await again;
  expect(store.isStored).toBe(true);
});
