import { randomUUID } from "node:crypto";
import { sleep } from "../../../kube/backoff.ts";
import { annotations, monitorManifestName } from "../names.ts";
import { compareTries, type Try } from "../pod-marks.ts";
import { readinessProbes, terminationGraceMs } from "../probes.ts";
import { type DiskPlaces, PodDisk, stamped } from "./disk.ts";
import { runProbe } from "./probe.ts";

export type Monitoring = DiskPlaces & { revision: number; hostIp: string; timeoutMs: number; intervalMs: number };
export type Outcome = "ready" | "fell back" | "nothing to fall back to" | "superseded";

/** How long a kubelet may take, in probe intervals, to begin stopping a pod whose manifest was replaced. */
const kubeletLagIntervals = 20;

/** Watches one revision start, and puts the last known good one back if it does not. It never asks the API server. */
export async function monitorStartup(monitoring: Monitoring, signal: AbortSignal): Promise<Outcome> {
  const { revision, intervalMs } = monitoring;
  const disk = new PodDisk(monitoring);
  for (;;) {
    signal.throwIfAborted();
    const { origin, fallback } = disk.liveMarks();
    // The installer publishes this monitor first, and may have been killed before it published the operand.
    if (origin.revision < revision) {
      await sleep(intervalMs, signal);
      continue;
    }
    const verdict =
      origin.revision === revision && !fallback ? await judge(disk, origin, monitoring, signal) : undefined;
    const outcome = await disk.locked(signal, () => conclude(disk, revision, verdict));
    if (outcome) return outcome;
  }
}

type Verdict = { origin: Try; failure?: string };

/** Probes until there is a verdict, or until the manifest is replaced. */
async function judge(
  disk: PodDisk,
  origin: Try,
  monitoring: Monitoring,
  signal: AbortSignal,
): Promise<Verdict | undefined> {
  const { hostIp, timeoutMs, intervalMs } = monitoring;
  const began = performance.now();
  const probes = readinessProbes(disk.liveManifest());
  if (probes.length === 0) throw new Error(`revision ${origin.revision} has no httpGet or tcpSocket readiness probe`);
  // The pod being replaced answers on the same ports until it ends, and must not vouch for its successor.
  const graces = disk.revisions().map((revision) => terminationGraceMs(disk.storedManifest(revision)));
  const handoverMs = Math.max(0, ...graces) + kubeletLagIntervals * intervalMs;
  const vacated = new Set<number>();

  while (!signal.aborted && compareTries(disk.liveMarks().origin, origin) === 0) {
    const failures = await Promise.all(probes.map((probe) => runProbe(probe, hostIp)));
    for (const [index, failure] of failures.entries()) if (failure?.absent) vacated.add(index);
    const failure = failures.find(Boolean);
    const elapsed = performance.now() - began;
    if (!failure && (vacated.size === probes.length || elapsed > handoverMs)) return { origin };
    if (failure && elapsed > timeoutMs)
      return { origin, failure: `not ready within ${timeoutMs / 1000} s: ${failure.message}` };
    await sleep(intervalMs, signal);
  }
  return undefined;
}

/** Acts on a verdict if it is still about the live manifest. Gives `undefined` when there is a new try to watch. */
function conclude(disk: PodDisk, revision: number, verdict: Verdict | undefined): Outcome | undefined {
  const live = disk.liveMarks();
  let outcome: Outcome;
  if (live.origin.revision > revision) outcome = "superseded";
  else if (live.origin.revision === revision && live.fallback) outcome = "fell back";
  else if (!verdict || compareTries(live.origin, verdict.origin) !== 0) return undefined;
  else if (verdict.failure) outcome = fallBack(disk, verdict.origin, verdict.failure);
  else {
    disk.markGood(revision);
    outcome = "ready";
  }
  // A later installer may have put its own monitor there.
  const own = monitorManifestName(disk.name);
  const monitor = disk.liveMarks(own).origin;
  if (monitor.revision === revision && compareTries(monitor, live.origin) <= 0) disk.withdraw(own);
  return outcome;
}

function fallBack(disk: PodDisk, { revision, attempt }: Try, message: string): Outcome {
  const good = disk.lastKnownGood();
  // This revision has been ready here before, so what stops it now is not its configuration.
  if (good === revision) return "nothing to fall back to";
  const older = disk.revisions().filter((candidate) => candidate < revision);
  const candidates = [...older.filter((candidate) => candidate === good), ...older.toReversed()];
  const pod = candidates.map((candidate) => disk.storedManifest(candidate)).find(Boolean);
  if (!pod) return "nothing to fall back to";
  const marks = {
    [annotations.fallbackFor]: String(revision),
    [annotations.fallbackReason]: "NotReady",
    [annotations.fallbackMessage]: message,
    [annotations.attempt]: String(attempt),
  };
  // The kubelet would not start a pod again under the UID of one that it is still cleaning up.
  disk.publish(disk.manifestName, stamped(pod, marks, randomUUID()));
  return "fell back";
}
