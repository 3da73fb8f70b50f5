import { expect, test } from "vitest";
import { chooseTarget, validateRequest } from "../../../../src/updates/client/validate.ts";
import { parseGraph } from "../../../../src/updates/graph.ts";
import { updateLists } from "../../../../src/updates/update-lists.ts";
import { graphOf, imageOf, promql, risk } from "../../../support/graph-server.ts";
import { clusterAt, release } from "../fixtures.ts";

const graph = graphOf("1.0.0", ["1.0.1", "1.1.0"], {
  "1.0.2": [risk("SlowDisks")],
  "1.0.3": [risk("Murky", promql("up"))],
});
const offers = parseGraph(graph, "1.0.0")!.updates;
const lists = updateLists({ updates: offers, currentVersion: "1.0.0", lookup: () => undefined, previous: {}, now: 0 });
const mirrored = (version: string) => `mirror.test/copy@${imageOf(version).split("@")[1]}`;
const choose = (request: object) =>
  validateRequest(request) ?? chooseTarget(clusterAt(["1.0.0", "0.9.0"], {}, lists), request);

test.each([
  [{ to: "1.0.2", acceptRisk: ["SlowDisks"] }, release("1.0.2")],
  [{ to: "0.9.0" }, release("0.9.0")],
  [{ to: "1.0.3", allowNotRecommended: true }, release("1.0.3")],
  [{ toImage: mirrored("1.0.1") }, { version: "1.0.1", image: mirrored("1.0.1") }],
  [{ toImage: imageOf("3.0.0") }, { version: "", image: imageOf("3.0.0") }],
  [
    { toImage: "registry.test/release:new", force: true },
    { version: "", image: "registry.test/release:new" },
  ],
])("%j is taken", (options, target) => {
  expect(choose(options)).toEqual(target);
});

test.each([
  [{ to: "" }, { rejected: "InvalidVersion" }],
  [{ to: "1.5.0" }, { rejected: "UnknownVersion" }],
  [{ to: "1.0.2" }, { rejected: "NotRecommended", risks: ["SlowDisks"] }],
  [{ toImage: mirrored("1.0.2") }, { rejected: "NotRecommended", risks: ["SlowDisks"] }],
  [
    { to: "1.0.3", acceptRisk: ["Murky"] },
    { rejected: "NotRecommended", risks: [] },
  ],
  [
    { to: "1.1.0", toImage: imageOf("1.0.1") },
    { rejected: "VersionMismatch", listed: "1.0.1" },
  ],
  [{ toImage: "registry.test/release" }, { rejected: "ImageNeedsTag" }],
  [{ force: true }, { rejected: "TargetRequired" }],
  [{ acceptRisk: [""] }, { rejected: "EmptyRiskName" }],
  [
    { to: "1.1.0", waive: ["GiantHop"] },
    { rejected: "UnknownCheck", check: "GiantHop" },
  ],
])("%j is rejected", (request, rejection) => {
  expect(choose(request)).toMatchObject(rejection);
});
