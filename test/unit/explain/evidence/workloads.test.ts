import { expect, test } from "vitest";
import { kinds } from "../../../../src/api/kinds.ts";
import { silentOperatorFinding } from "../clusters.ts";
import { pod, podStatuses, workload } from "../fixtures.ts";

test("pods with one symptom are told once, and pods of others not at all", () => {
  const pods = ["1", "2", "3"].map((suffix) => pod("net", "op", podStatuses.ImagePull, suffix));
  const others = [pod("net", "other", podStatuses.CrashLoop), pod("elsewhere", "op", podStatuses.CrashLoop)];
  const { under } = silentOperatorFinding(workload("net", "op"), ...pods, ...others);
  expect(under.slice(1)).toMatchObject([{ symptom: "ImagePull", text: expect.stringContaining("2 more pods") }]);
});

test.for([
  [{}, true],
  [{ podManagementPolicy: "Parallel" }, false],
  [{ updateStrategy: { type: "OnDelete" } }, false],
  [{ updateStrategy: { rollingUpdate: { partition: 1 } } }, false],
] as const)("with %j, deleting a StatefulSet's unready pod of another template is advised: %s", ([more, isAdvised]) => {
  const { metadata, spec, status } = workload("net", "op");
  const set = {
    ...kinds.statefulSet,
    metadata: { ...metadata, uid: "set" },
    spec: { ...spec, ...more },
    status: { ...status, updateRevision: "mended" },
  };
  const stuck = pod("net", "op", podStatuses.CrashLoop, "0");
  Object.assign(stuck.metadata, { ownerReferences: [{ ...kinds.statefulSet, name: "op", uid: "set" }] });
  const { next } = silentOperatorFinding(set, stuck);
  expect(next.join().includes("kubectl delete pod/op-0 --namespace=net")).toBe(isAdvised);
});
