import { expect, test } from "vitest";
import { Scheduler } from "../../../../src/sdk/sync/scheduler.ts";

/** Runs one key, whose every sync writes to its object. Returns how each write queued the key again. */
function queuedAfter(results) {
  const queued = [];
  const queue = { add: () => queued.push("now"), addAfter: () => queued.push("later") };
  const scheduler = new Scheduler({ name: "Web", queue, onLoop() {}, onLoopEnded() {} });
  for (const result of results) {
    const writer = scheduler.begin("a");
    writer.triggered = true;
    scheduler.trigger("a", { writer, versions: [undefined] });
    scheduler.end("a", result === "fails");
  }
  return queued;
}

const times = (count, ...items) => Array.from({ length: count }, () => items).flat();

test("a key takes twelve steps by its own writes before it is slowed", () => {
  expect(queuedAfter(times(13, "succeeds"))).toEqual([...times(12, "now"), "later"]);
});

test("a retry does not begin the count again", () => {
  expect(queuedAfter(times(13, "fails", "succeeds"))).toEqual([...times(12, "now"), "later"]);
});

test("a key that has failed for long is not slowed once it recovers", () => {
  expect(queuedAfter([...times(30, "fails"), ...times(10, "succeeds")])).toEqual(times(10, "now"));
});
