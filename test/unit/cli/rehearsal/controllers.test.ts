import { expect, test } from "vitest";
import { lateController } from "../../../../src/cli/rehearsal/controllers.ts";
import { toManifest } from "../../../../src/release/format/manifest.ts";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { clusterOperator, crd, deployment } from "../../../support/releases.ts";

const at = (level: number, ...objects: any[]) =>
  objects.map((body) => toManifest(`0000_${level}_shop_all.yaml`, { body, line: 1 }));
const disk = { apiVersion: "example.com/v1", kind: "Disk", metadata: { namespace: "shop", name: "one" } };
const base = [...at(10, crd("example.com", "Disk")), ...at(20, disk)];

function controller(name: string, rule: object = {}) {
  const apiVersion = "rbac.authorization.k8s.io/v1";
  const rules = [{ apiGroups: ["example.com"], resources: ["disks/status"], verbs: ["update"], ...rule }];
  const subjects = [{ kind: "ServiceAccount", namespace: name, name: "default" }];
  const binding = {
    apiVersion,
    kind: "ClusterRoleBinding",
    metadata: { name },
    roleRef: { kind: "ClusterRole", name },
    subjects,
  };
  return [{ apiVersion, kind: "ClusterRole", metadata: { name }, rules }, binding, deployment(name, name)];
}

function lateFor(kind: string, manifests: any[], earlier: any[] = []) {
  const plan = buildPlan(manifests, "Updating");
  return (
    lateController(
      plan,
      plan.steps.find(({ manifest }) => manifest.ref.kind === kind)!,
      earlier,
    )?.ref.name ?? "none"
  );
}

test.for([
  ["at a later level", at(30, ...controller("late")), "late"],
  ["at the same level", at(20, ...controller("same")), "none"],
  ["that may only read", at(30, ...controller("late", { verbs: ["get"] })), "none"],
  ["that may write anything", at(30, ...controller("late", { apiGroups: ["*"] })), "none"],
  [
    "after one that may write anything",
    [...at(20, ...controller("admin", { apiGroups: ["*"] })), ...at(30, ...controller("late"))],
    "none",
  ],
] as [string, any[], string][])(
  "whether a controller %s is too late for its custom resource",
  ([, manifests, late]) => {
    expect(lateFor("Disk", [...base, ...manifests])).toBe(late);
  },
);

test("the earlier release's controller still runs", () => {
  expect(lateFor("Disk", [...base, ...at(30, ...controller("late"))], at(30, ...controller("old")))).toBe("none");
});

test("a ClusterOperator must not come before all the workloads of its component", () => {
  const [operator, workload] = [clusterOperator("shop", "1.0.0"), deployment("shop", "operator")];
  expect(lateFor("ClusterOperator", at(10, operator, workload))).toBe("operator");
  expect(lateFor("ClusterOperator", at(10, workload, operator))).toBe("none");
});
