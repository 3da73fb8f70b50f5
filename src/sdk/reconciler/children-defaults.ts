// What the API server does to the values of built-in kinds. A missing entry costs one apply after a restart. A wrong
// one would lose a change, and no dry run checks it, so each entry names its exact place.
import { type Json, sameJson } from "../../api/json.ts";
import { groupOf, type KindRef } from "../../api/object.ts";
import { parseQuantity } from "../../api/quantity.ts";

const builtInGroups =
  /^(?:|apps|autoscaling|batch|policy|(?:admissionregistration|discovery|networking|rbac\.authorization)\.k8s\.io)$/;

/** Only defaults inside atomic values. Elsewhere, managedFields tell a default from a field that was once applied. */
const atomicDefaults: [path: RegExp, value: Json][] = [
  [/^\.spec\.volumeClaimTemplates\.apiVersion$/, "v1"],
  [/^\.spec\.volumeClaimTemplates\.kind$/, "PersistentVolumeClaim"],
  [/^\.spec\.volumeClaimTemplates\.metadata\.creationTimestamp$/, null],
  [/^\.spec\.volumeClaimTemplates\.spec\.volumeMode$/, "Filesystem"],
  [/^\.spec\.volumeClaimTemplates\.status$/, { phase: "Pending" }],
  [/\.fieldRef\.apiVersion$/, "v1"],
  [/\.resourceFieldRef\.divisor$/, "0"],
  [/\.serviceAccountToken\.expirationSeconds$/, 3600],
  [/^\.(?:spec\.(?:ingress|egress)\.|subsets\.)?ports\.protocol$/, "TCP"],
  [/^\.(?:roleRef|subjects)\.apiGroup$/, "rbac.authorization.k8s.io"],
  [/^\.webhooks\.rules\.scope$/, "*"],
];

const quantities =
  /\.resources\.(?:limits|requests)\.|^\.spec\.hard\.|\.(?:emptyDir\.sizeLimit|resourceFieldRef\.divisor)$/;
/** Maps of the user's own keys, which may look like any of the paths here. */
const freeText = /^\.(?:data|binaryData)\.|\.(?:labels|annotations|matchLabels|nodeSelector|volumeAttributes)\./;

/** Whether the server stores the kind in Go types, which keep no null and leave out most empty values. */
export function isBuiltIn(kind: KindRef): boolean {
  return builtInGroups.test(groupOf(kind));
}

/** A path here is like `.spec.ports.protocol`: it does not name list items. */
export function isAtomicDefault(path: string, value: Json | undefined): boolean {
  return !freeText.test(path) && atomicDefaults.some(([place, known]) => place.test(path) && sameJson(known, value));
}

export function isSameQuantity(path: string, a: Json | undefined, b: Json | undefined): boolean {
  if (!quantities.test(path) || freeText.test(path)) return false;
  const [first, second] = [a, b].map((each) => Number(parseQuantity(each).toPrecision(15)));
  return first === second;
}
