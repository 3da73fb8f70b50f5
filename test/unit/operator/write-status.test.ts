import { expect, test } from "vitest";
import { decide } from "../../../src/operator/decide.ts";
import { acceptedRequest } from "../../../src/operator/releases/lookup.ts";
import { StatusStore } from "../../../src/operator/status/store.ts";
import { WriteGuard } from "../../../src/operator/write-guard.ts";
import { writeStatus } from "../../../src/operator/write-status.ts";
import { historyOf } from "../../../src/updates/cluster-state.ts";
import { cacheOf, clusterWith, loaded, now, releaseOf, rolloutOf, snapshotOf } from "./fixtures.ts";

const release = releaseOf("1.0.0");
const cache = cacheOf([acceptedRequest(release), loaded(release)]);
const nothing = () => {};

/** The parts of an operator whose status already has what is to be written, as after a response that was lost. */
function createContext(): any {
  const writer: any = { lastWriteAt: 0, writeReleaseState: nothing };
  return {
    inputs: { get: nothing, confirm: nothing, areFresh: true },
    writer,
    status: new StatusStore(writer, { format: 1 }, () => ({})),
    events: {
      clusterVersionSeen: nothing,
      valuesAnswered: nothing,
      logReport: nothing,
      completed: nothing,
      announced: nothing,
    },
    notifier: { add: nothing },
    guard: { allowed: "Everything" },
    rollout: { listAgain: nothing, snapshot: () => ({ isComplete: true }) },
  };
}

test("a record that needs no write is still followed by a reconcile, though not at once", async () => {
  const snapshot = snapshotOf(clusterWith(["1.0.0"]), cache);
  expect(await writeStatus(createContext(), snapshot, decide(snapshot))).toBe(now + 1_000);
});

test("a history entry that has no version is completed", async () => {
  const { status }: any = decide(snapshotOf(clusterWith(["1.0.0"]), cache));
  const cluster = clusterWith(["~1.0.0"], { status: { capabilities: status.clusterVersion.capabilities } });
  historyOf(cluster)[0]!.version = "";
  const rollout = rolloutOf(decide(snapshotOf(cluster, cache)).desired!, { isComplete: true });
  const [snapshot, context] = [snapshotOf(cluster, cache, { rollout }), createContext()];
  await writeStatus(context, snapshot, decide(snapshot));
  expect(historyOf(context.status.withCompletion(cluster, now))).toMatchObject([{ state: "Completed" }]);
});

test("the rollout stops advancing as soon as another release is to be accepted, before anything is awaited", async () => {
  const cluster = clusterWith([]);
  const own = { image: release.image, version: release.version };
  const snapshot = snapshotOf(cluster, { ...cache, own: loaded(release).loaded }, { own });
  const context = createContext();
  context.guard = new WriteGuard({ specWatches: [] });
  context.guard.setHandedOver(context.guard.currentSpecs);
  const written = writeStatus(context, snapshot, decide(snapshot));
  expect(context.guard.allowed).toBe("Repairs");
  await written;
});

test("a report that has been written is not taken back because ClusterVersion's write failed", async () => {
  const written: any[] = [];
  const writer: any = {
    writeReleaseState: (status) => void written.push(status.rollout.done),
    writeClusterVersion: () => Promise.reject(new Error("conflict")),
  };
  const report = (done: number): any => ({ mode: "Updating", done, levels: [], verdicts: [] });
  const store = new StatusStore(writer, { format: 1, rollout: report(1) }, () => ({}));
  const write: any = { clusterVersion: { history: [release] }, report: report(2), records: "Nothing" };
  await expect(store.publish({} as any, write)).rejects.toThrow("conflict");
  await store.save();
  expect(written).toEqual([2, 2]);
  expect(store.status).toEqual({ format: 1, rollout: report(2) });
});
