import { expect, test } from "vitest";
import { parsePolicy, policyMetadata, upstreamPolicy } from "../../../src/release/format/policy.ts";
import { checkUpdate } from "../../../src/updates/check-update.ts";
import { clusterWith, imageOf } from "../operator/fixtures.ts";

const policies = { Keelson: parsePolicy(policyMetadata(false, true)), OpenShift: upstreamPolicy };
const release = (version: string) => ({ version, image: imageOf(version) });

test.each([
  ["2.0.0", "Keelson", ["1.9.0"], []],
  ["1.12.0", "Keelson", ["1.9.0"], []],
  ["2.0.0", "Keelson", ["1.9.1"], ["ClusterVersionGiantHop"]],
  ["2.0.0", "Keelson", [], ["ClusterVersionGiantHop"]],
  ["2.0.0", "OpenShift", ["1.9.0"], ["ClusterVersionGiantHop"]],
])("from 1.9.0, %s that %s built for %j is blocked by %j", (version, builder, previous, expected) => {
  const cluster = clusterWith(["1.9.0"], { status: { desired: release("1.9.0") } });
  const target = { ...release(version), previous, policy: policies[builder] };
  expect(checkUpdate(cluster, target).blockingChecks).toEqual(expected);
});
