import { expect, test } from "vitest";
import { decide } from "../../../../src/operator/decide.ts";
import { acceptedRequest } from "../../../../src/operator/releases/lookup.ts";
import { cacheOf, clusterWith, imageOf, loaded, releaseOf, snapshotOf } from "../fixtures.ts";

const image = imageOf("1.0.1");
const digest = image.split("@")[1]!;
const withdrawn = [{ version: "1.0.1", digest, reason: "loses data" }];
const cache = cacheOf(
  [acceptedRequest(releaseOf("1.0.0")), loaded(releaseOf("1.0.0"))],
  [{ image, signature: "Required" }, loaded(releaseOf("1.0.1"))],
);

test.each([
  ["has not been asked yet", { isAsking: true }, {}, "1.0.0"],
  ["has withdrawn it", { withdrawn }, {}, "1.0.0"],
  ["is down, and had withdrawn it before a restart", {}, { stateStatus: { withdrawn } }, "1.0.0"],
  ["is down", {}, {}, "1.0.1"],
  ["has promoted it again", { withdrawn: [] }, { stateStatus: { withdrawn } }, "1.0.1"],
  [
    "has withdrawn it, which is waived",
    { withdrawn },
    { stateSpec: { waivers: [{ check: "Withdrawn", digest }] } },
    "1.0.1",
  ],
])("a request, when the repository %s", (_, answer, options, accepted) => {
  const spec = { channel: "stable", desiredUpdate: { version: "1.0.1", image } };
  const cluster = clusterWith(["1.0.0"], {
    spec,
    status: { desired: { version: "1.0.0", image: imageOf("1.0.0") } },
    ...options,
  });
  const status: any = {
    retrievedUpdates: { type: "RetrievedUpdates", status: "True" },
    availableUpdates: null,
    ...answer,
  };
  const query: any = { clusterVersion: cluster.clusterVersion };
  // The query is for the release that the decision takes to be the accepted one.
  const { updateQuery } = decide(snapshotOf(cluster, cache, { updates: { query, status } }));
  expect(updateQuery!.clusterVersion.status.desired!.version).toBe(accepted);
});
