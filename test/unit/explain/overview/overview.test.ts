import { expect, test } from "vitest";
import { threeReleases } from "../clusters.ts";
import { ago, clusterVersion, entry, lease, overviewFor, releaseState } from "../fixtures.ts";

test("a report on another release is not shown as progress", () => {
  const progressWith = (version: string) =>
    overviewFor([clusterVersion(threeReleases), lease(), releaseState(version, { done: 9 })]).progress;
  expect(["1.2.0", "1.1.0"].map(progressWith)).toEqual([{ done: 9, total: 9 }, undefined]);
});

test("an operator of an install is awaited for five minutes before it is shown as failing", () => {
  const failingAfter = (minutes: number) => {
    const object = { apiVersion: "config.openshift.io/v1", kind: "ClusterOperator", name: "new" };
    const words = { reason: "ClusterOperatorNotAvailable", message: "it has never reported" };
    const verdicts = [{ object, file: "a.yaml", state: "Failed", ...words, since: ago(minutes), holds: "Component" }];
    const state = releaseState("1.0.0", { mode: "Installing", verdicts });
    return overviewFor([clusterVersion([entry("1.0.0", 5)]), lease(), state]).waits.map(({ failing }) => failing);
  };
  expect([failingAfter(1), failingAfter(6)]).toEqual([[false], [true]]);
});
