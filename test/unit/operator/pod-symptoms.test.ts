import { expect, test } from "vitest";
import { timestamp } from "../../../src/api/conditions.ts";
import { kinds } from "../../../src/api/kinds.ts";
import { stallOf, symptomOf } from "../../../src/operator/pod-symptoms.ts";
import { now } from "./fixtures.ts";
import { minutes } from "./updating.ts";

const waiting = (reason: string) => ({ containerStatuses: [{ name: "a", state: { waiting: { reason } } }] });

test.each([
  ["deployment", 1, waiting("CrashLoopBackOff"), "CrashLoop"],
  ["job", 1, waiting("ImagePullBackOff"), "ImagePull"],
  ["deployment", 61, waiting("CrashLoopBackOff"), "none"],
  ["job", 20, { phase: "Failed" }, "none"],
  ["deployment", 20, { phase: "Running" }, "none"],
  ["statefulSet", 9, { phase: "Running" }, "none"],
  ["statefulSet", 10, { phase: "Running" }, "NotReady"],
])("an hour into an update, a %s with a pod of %i minutes and %j has the symptom %s", (kind, age, status, symptom) => {
  const pod: any = { ...kinds.pod, metadata: { name: "p", creationTimestamp: timestamp(now - minutes(age)) }, status };
  expect(symptomOf({ ...kinds[kind], metadata: {} }, [pod], now - minutes(60), now) ?? "none").toBe(symptom);
});

test.each([
  ["statefulSet", 10, waiting("ImagePullBackOff"), "ImagePull"],
  ["daemonSet", 10, waiting("CrashLoopBackOff"), "CrashLoop"],
  ["job", 10, waiting("CreateContainerConfigError"), "CannotStart"],
  ["statefulSet", 9, waiting("CrashLoopBackOff"), "none"],
  ["statefulSet", 50, { phase: "Running" }, "none"],
  ["job", 50, waiting("CrashLoopBackOff"), "none"],
  ["deployment", 50, waiting("ImagePullBackOff"), "none"],
])("a %s with a pod of %i minutes and %j is stalled by %s", (kind, age, status, symptom) => {
  const pod: any = { ...kinds.pod, metadata: { name: "p", creationTimestamp: timestamp(now - minutes(age)) }, status };
  expect(stallOf({ ...kinds[kind], metadata: {} }, [pod], now - minutes(60), now) ?? "none").toBe(symptom);
});
