import { expect, test } from "vitest";
import { runningPod } from "../../../src/rollout/running-image.ts";

const podOf = (state: string, index: number): any => ({
  metadata: { creationTimestamp: `2026-01-0${index + 1}T00:00:00Z` },
  status: {
    conditions: [{ type: "Ready", status: state === "ready" ? "True" : "False" }],
    containerStatuses: [{ state: state === "waiting" ? { waiting: {} } : { running: {} } }],
  },
});

test.for([
  [["ready", "waiting"], 0],
  [["ready", "unready"], 0],
  [["ready", "ready"], 1],
  [["unready", "ready"], 1],
  [["unready", "unready"], 0],
  [["waiting", "unready"], 1],
  [["waiting"], -1],
] as const)("of pods that are %j, oldest first, the one that leads is at %i", ([states, index]) => {
  const pods = states.map(podOf);
  expect(runningPod(pods.toReversed())).toBe(pods[index]);
});
