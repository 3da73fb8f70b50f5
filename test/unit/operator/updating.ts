import { timestamp } from "../../../src/api/conditions.ts";
import { decide } from "../../../src/operator/decide.ts";
import { acceptedRequest } from "../../../src/operator/releases/lookup.ts";
import { cacheOf, clusterWith, loaded, now, releaseOf, rolloutOf, snapshotOf } from "./fixtures.ts";

export const minutes = (count: number) => count * 60_000;

/** A verdict on the Deployment `name`, which has lasted `age` minutes. */
export function verdict(name: string, age: number, more = {}) {
  const object = { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name };
  const failure = { state: "Failed", reason: "WorkloadNotProgressing", message: `${name} is not progressing` };
  return { object, file: "f", holds: "LaterLevels", since: timestamp(now - minutes(age)), ...failure, ...more };
}
export const rollingOut = { state: "Waiting", reason: "WorkloadRollingOut", message: "has 0 of 1 pods available" };

/** A snapshot in which every release of the history is loaded, and the newest is being applied with these verdicts. */
export function updating(versions: string[], verdicts: any[] = [], options: any = {}, more: any = {}) {
  const releases = versions.map((version) => releaseOf(version.replace("~", "")));
  const cache = cacheOf(...releases.map((release): any => [acceptedRequest(release), loaded(release)]));
  const { status }: any = decide(snapshotOf(clusterWith(versions), cache));
  const cluster = clusterWith(versions, { ...options, status: { capabilities: status.clusterVersion.capabilities } });
  const rollout = rolloutOf(
    decide(snapshotOf(clusterWith(versions, { status: cluster.clusterVersion.status }), cache)).desired!,
  );
  rollout.progress.verdicts = verdicts;
  return snapshotOf(cluster, cache, { rollout, ...more }) as any;
}
