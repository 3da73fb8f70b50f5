import { encodeObjects } from "../../../../src/api/object-list.ts";
import { ago, clusterVersion, entry, lease, releaseState } from "../fixtures.ts";

/** A step whose stage and level follow from its run level: 10 is the first. */
export function listed(name: string, runLevel: string, component: string, more: any = {}) {
  const ref = { apiVersion: "v1", kind: "ConfigMap", namespace: "shop", name, ...more.ref };
  const index = Number(runLevel) / 10 - 1;
  const file = `release-manifests/0000_${runLevel}_${component}_${name}.yaml`;
  return { file, runLevel, component, stage: index, level: index, ...more, ref };
}

export function verdictOn({ ref, file, runLevel, component, hook }: any, more = {}) {
  const wait = { state: "Waiting", reason: "X", message: `${ref.name} is slow`, since: ago(1), holds: "Component" };
  return { object: ref, file, runLevel, component, hook, ...wait, ...more };
}

/** A cluster in an update to 2.0.0, whose objects have these letters for their states. */
export function publishing(objects: any[], states: string, rollout = {}, status = {}, spec = {}) {
  const list = { format: 1, names: encodeObjects(objects).names, states };
  return [
    clusterVersion([entry("2.0.0", 5), entry("1.0.0", 90, 80)]),
    lease(),
    releaseState("2.0.0", { objects: list, ...rollout }, status, spec),
  ];
}
