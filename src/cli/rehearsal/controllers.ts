// Which workloads of a release report an object's status, and whether they come too late for it. Pure.
import { type Json, objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupOf, objectKey } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import { kindKey, type Plan, type Step } from "../../rollout/plan/plan.ts";

const rbac = "rbac.authorization.k8s.io/v1";
const bindingKinds = ["RoleBinding", "ClusterRoleBinding"].map((kind) => ({ apiVersion: rbac, kind }));

/** For a ClusterOperator these are the workloads of its component, one of which reports it. */
export function workloadsBehind({ steps }: Plan, step: Step): Step[] {
  if (!step.gate.isComponentStatus) return [step];
  const { component } = step.manifest;
  return steps.filter(
    ({ manifest }) => component && manifest.component === component && !manifest.delete && isWorkload(manifest.ref),
  );
}

/** Whether `later` cannot be written while `step` blocks its component. */
export const waitsFor = (later: Step, step: Step): boolean =>
  later.chain.stage > step.chain.stage || (later.chain === step.chain && later.index > step.index);

/** The workloads whose service account has a role in `manifests` that lets it write the status, in one of `groups`. */
function statusWriters(manifests: readonly Manifest[], groups: string[], plural: string): Manifest[] {
  const has = (rule: Json, list: string, wanted: string[]): boolean =>
    [valueAt(rule, list)].flat().some((item) => typeof item === "string" && wanted.includes(item));
  const allows = (rule: Json): boolean =>
    has(rule, "apiGroups", groups) &&
    has(rule, "resources", [`${plural}/status`, "*/status", "*"]) &&
    has(rule, "verbs", ["update", "patch", "*"]);
  const accounts = manifests
    .filter(({ ref }) => isKind(ref, ...bindingKinds))
    .map(bodyOf)
    .flatMap((binding) => {
      const [kind = "", name = ""] = ["kind", "name"].map((field) => stringAt(binding, "roleRef", field));
      const { namespace } = binding.metadata;
      const key = objectKey({ apiVersion: rbac, kind, name, namespace: kind === "Role" ? namespace : undefined });
      const role = manifests.find((one) => one.key === key);
      const isAllowed = role
        ? objectsAt(bodyOf(role), "rules").some(allows)
        : name === "cluster-admin" && groups.includes("*");
      const subjects = isAllowed ? objectsAt(binding, "subjects") : [];
      return subjects.map((subject) => `${stringAt(subject, "namespace") ?? namespace}/${stringAt(subject, "name")}`);
    });
  return manifests.filter((one) => {
    if (!isWorkload(one.ref) || one.delete) return false;
    const account = stringAt(bodyOf(one), "spec", "template", "spec", "serviceAccountName") ?? "default";
    return accounts.includes(`${one.ref.namespace}/${account}`);
  });
}

/**
 * The workload that would end the step's wait, if it is written only once that wait has ended. A custom resource's
 * controller is known by its role. `earlier` are the manifests of the release before, whose controllers still run.
 */
export function lateController(plan: Plan, step: Step, earlier: readonly Manifest[]): Manifest | undefined {
  const { ref } = step.manifest;
  if (!plan.policy.inProgress) return undefined;
  if (isKind(ref, kinds.clusterOperator)) {
    const workloads = workloadsBehind(plan, step);
    return workloads.every((one) => waitsFor(one, step)) ? workloads[0]?.manifest : undefined;
  }
  const crd = plan.providers.get(kindKey(ref));
  if (!crd || !plan.policy.byLevel || crd.chain.stage > step.chain.stage) return undefined;
  const [plural = ""] = crd.manifest.ref.name.split(".");
  const manifests = plan.steps.map(({ manifest }) => manifest);
  const later = new Set(
    plan.steps.filter(({ chain }) => chain.stage > step.chain.stage).map(({ manifest }) => manifest),
  );
  // A role for every group may be a controller's, but does not show that it is.
  const possible = [earlier, manifests].flatMap((some) => statusWriters(some, [groupOf(ref), "*"], plural));
  return possible.every((one) => later.has(one)) ? statusWriters(manifests, [groupOf(ref)], plural)[0] : undefined;
}
