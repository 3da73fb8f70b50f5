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

test("replacements keep their places, and one of an entry that the record no longer has changes nothing", () => {
  const store = new RecordStore({}, async () => {});
  const [a, b, c, stale] = ["a", "b", "c", "stale"].map((name): any => ({ ref: { name } }));
  store.set({ ...record("1"), entries: [a, b, c] });
  store.replace(a, { ...a, goneIn: "1" });
  store.replace(a, undefined);
  store.replace(b, undefined);
  const replaced = store.record;
  expect(replaced!.entries).toEqual([{ ...a, goneIn: "1" }, c]);
  store.replace(stale, undefined);
  expect(store.record).toBe(replaced);
  store.replace(c, undefined);
  store.set({ ...record("2"), entries: [c] });
  expect(store.record!.entries).toEqual([c]);
});

test("replacements go through the entries only when the record is next read", () => {
  const store = new RecordStore({}, async () => {});
  const entries = Array.from({ length: 100 }, (_, index): any => ({ ref: { name: `${index}` } }));
  let reads = 0;
  const counted = new Proxy(entries, { get: (target, key) => (reads++, Reflect.get(target, key)) });
  store.set({ ...record("1"), entries: counted });
  reads = 0;
  for (const entry of entries.slice(1)) store.replace(entry, { ...entry, leftover: "Annotated" });
  expect(reads).toBe(0);
  expect(store.saved.leftovers).toBe(99);
});
