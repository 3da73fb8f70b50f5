import { expect, test } from "vitest";
import { diagnosedReading, fleetStatus, unreachableReading } from "../../../src/fleet/status.ts";
import { ApiError } from "../../../src/kube/errors.ts";

function reading(
  name,
  state,
  finding?,
  { history = [{ state: "Completed", version: "1.0.0" }], clusterID = name } = {},
) {
  const cluster: any = { history, version: history[0]?.version, clusterVersion: { spec: { clusterID } } };
  const findings = finding ? [{ severity: state, objects: ["ClusterVersion version"], ...finding }] : [];
  return diagnosedReading(name, cluster, { state, findings } as any, finding?.title ?? "all is well");
}
const down = (name, code, reason?) => unreachableReading(name, `${name} is down`, new ApiError(code, "", { reason }));

test("causes are grouped whatever their times and addresses, the worst and then the largest first", () => {
  const { causes } = fleetStatus([
    down("a", 401),
    down("b", 0, "ECONNREFUSED"),
    down("c", 0, "ECONNREFUSED"),
    down("d", 0),
    reading("e", "Blocked", { cause: "Paused", title: "Paused until 2030-01-01T10:00:00Z" }),
    reading("f", "Blocked", { cause: "Paused", title: "Paused until 2030-01-01T11:00:00Z" }),
    reading("g", "Failing", { cause: "ReleaseRefused", title: "2.0.0 is not accepted" }),
    reading("h", "Failing", { cause: "ReleaseRefused", title: "3.0.0 is not accepted" }),
    reading("i", "Healthy"),
  ]);
  expect(causes.map(({ clusters, summary }) => `${clusters.join()}: ${summary}`)).toEqual([
    "g: 2.0.0 is not accepted",
    "h: 3.0.0 is not accepted",
    "e,f: Paused until 2030-01-01T10:00:00Z",
    "b,c: the API server refuses connections",
    "a: a is down",
    "d: d is down",
  ]);
});

test("a row has the last completed version, and the one under way", () => {
  const history = ["3.0.0", "2.0.0", "1.0.0"].map((version, index) => ({
    version,
    state: index < 2 ? "Partial" : "Completed",
  }));
  expect(reading("a", "Progressing", undefined, { history }).row).toMatchObject({ version: "1.0.0", target: "3.0.0" });
});

test("a row names the first one with its cluster ID, and rows with no ID name none", () => {
  const twin = reading("b", "Healthy", undefined, { clusterID: "a" });
  const { clusters } = fleetStatus([reading("a", "Healthy"), twin, down("c", 0), down("d", 0)]);
  expect(clusters.map(({ sameAs = "-" }) => sameAs)).toEqual(["-", "a", "-", "-"]);
});

test("a group says nothing that is untrue of one of its clusters", () => {
  const unknown = (name, summary) => {
    const one = reading(name, "Unknown");
    return { ...one, row: { ...one.row, summary } };
  };
  const { causes } = fleetStatus([
    reading("a", "Suspended", { cause: "Suspended", title: "Everything is suspended: incident 41" }),
    reading("b", "Suspended", { cause: "Suspended", title: "Everything is suspended: incident 42" }),
    unknown("c", "At 1.0.0: nothing is wrong in what could be read"),
    unknown("d", "At 2.0.0: nothing is wrong in what could be read"),
  ]);
  expect(causes.map(({ clusters, summary }) => `${clusters.join()}: ${summary}`)).toEqual([
    "c,d: nothing is wrong in what could be read",
    "a: Everything is suspended: incident 41",
    "b: Everything is suspended: incident 42",
  ]);
});
