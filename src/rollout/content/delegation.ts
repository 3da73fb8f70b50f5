import { valueAt } from "../../api/json.ts";
import { groupKind, type KubeObject } from "../../api/object.ts";
import type { PlainPath } from "../../kube/fields.ts";

/**
 * Who decides a field.
 * - `ours`: the manifest alone. What others add is removed.
 * - `shared`: the manifest where it speaks. What others add stays.
 * - `pooled`: a list that others rewrite whole. The manifest's items join theirs at each write.
 * - `theirs`: others, once the object exists.
 * - `exempt`: the administrator, who may also remove it, or set it where the manifest has nothing.
 */
export type Claim = "ours" | "shared" | "pooled" | "theirs" | "exempt";
export type Delegation = (path: PlainPath) => Claim;

export type Circumstances = {
  /** Whether a CRD defines the kind. */
  custom: boolean;
  autoscaled: boolean;
  /** Fields that an administrator has exempted, as `showPath` writes them. `[*]` is any item. */
  exempt: readonly string[];
};

const serviceAllocations = [
  "clusterIP",
  "clusterIPs",
  "ipFamilies",
  "ipFamilyPolicy",
  "healthCheckNodePort",
  "loadBalancerClass",
  "ports[*].nodePort",
];

const sharedByKind: Record<string, string[] | undefined> = {
  "ClusterOperator.config.openshift.io": ["spec"],
  ConfigMap: ["data", "binaryData"],
  "ImageStream.image.openshift.io": ["spec.tags"],
  "Job.batch": ["spec.selector"],
  Namespace: ["spec"],
  PersistentVolume: ["spec.claimRef"],
  PersistentVolumeClaim: ["spec.volumeName", "spec.storageClassName"],
  "Route.route.openshift.io": ["spec.host"],
  Secret: ["data"],
  Service: serviceAllocations.map((field) => `spec.${field}`),
};

/** Labels and annotations by which a manifest asks another controller to fill a ConfigMap key. */
const injectedKeys: Record<string, string> = {
  "config.openshift.io/inject-trusted-cabundle": "data.ca-bundle.crt",
  "service.beta.openshift.io/inject-cabundle": "data.service-ca.crt",
};
const asksForCaBundle = /(?:\/inject-cabundle|^cert-manager\.io\/inject-.*ca.*)$/;
/** The `autoscaling/v1` API shows the spec fields that it lacks as annotations. */
const autoscalerFields = /^autoscaling\.alpha\.kubernetes\.io\/(?:behavior|metrics)$/;

export function delegationOf(desired: KubeObject, { custom, autoscaled, exempt }: Circumstances): Delegation {
  const kind = groupKind(desired);
  const marks = Object.keys({ ...desired.metadata.labels, ...desired.metadata.annotations });
  const aggregated = kind === "ClusterRole.rbac.authorization.k8s.io" && valueAt(desired, "aggregationRule");
  const theirs = new Set([
    "status",
    ...(autoscaled ? ["spec.replicas"] : []),
    ...(aggregated ? ["rules"] : []),
    ...(kind === "ConfigMap" ? marks.flatMap((mark) => injectedKeys[mark] ?? []) : []),
  ]);
  const exempted = new Set(exempt);
  const shared = new Set(["metadata", ...(sharedByKind[kind] ?? [])]);
  const injectsCa = marks.some((mark) => asksForCaBundle.test(mark));

  return (path) => {
    const [top = ""] = path;
    if (exempted.size > 0 && isWithin(path, exempted)) return "exempt";
    if (isWithin(path, theirs)) return "theirs";
    if (desired.apiVersion === "autoscaling/v1" && autoscalerFields.test(path.at(-1) ?? "")) return "ours";
    if (path.at(-1) === "caBundle") return injectsCa ? "theirs" : "shared";
    // On the host's network it can only be the container's port. Upstream fills it in, and removing it restarts pods.
    if (path.at(-1) === "hostPort" && valueAt(desired, "spec", "template", "spec", "hostNetwork") === true)
      return "shared";
    if (kind === "ServiceAccount" && ["secrets", "imagePullSecrets"].includes(top)) return "pooled";
    // An operator may fill in the spec of a custom resource whose manifest has none.
    if (custom && top && !(top in desired)) return "shared";
    return isWithin(path, shared) || isLabelOrAnnotation(path) ? "shared" : "ours";
  };
}

/** Whether `path` is one of the fields, or lies under one. In those, `[*]` may stand for any of the path's items. */
export function isWithin(path: PlainPath, fields: ReadonlySet<string>): boolean {
  for (const field of fields) {
    let rest = field;
    for (const [index, segment] of path.entries()) {
      const isItem = segment.startsWith("[");
      const spelling = isItem && rest.startsWith("[*]") ? "[*]" : isItem || index === 0 ? segment : `.${segment}`;
      if (!rest.startsWith(spelling)) break;
      rest = rest.slice(spelling.length);
      if (!rest) return true;
    }
  }
  return false;
}

/** At any depth: `kubectl rollout restart` annotates the pod template. */
function isLabelOrAnnotation(path: PlainPath): boolean {
  return path.some((segment, index) => path[index - 1] === "metadata" && ["labels", "annotations"].includes(segment));
}
