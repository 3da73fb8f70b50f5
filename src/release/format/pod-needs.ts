import { type Json, objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { containersOf } from "./containers.ts";

/** The objects without which a pod, or the pods of a workload or Job, cannot start. */
export function podNeeds(workload: KubeObject): ObjectRef[] {
  const pod = isKind(workload, kinds.pod) ? workload["spec"] : valueAt(workload, "spec", "template", "spec");
  const containers = containersOf(workload);
  const under = (list: string, holders: (Json | undefined)[], ...path: string[]): (Json | undefined)[] =>
    holders.flatMap((holder) => objectsAt(holder, list)).map((item) => valueAt(item, ...path));
  const usesOf = (source: "configMap" | "secret"): (Json | undefined)[] => [
    ...under("volumes", [pod], source),
    ...under("sources", under("volumes", [pod], "projected"), source),
    ...under("envFrom", containers, `${source}Ref`),
    ...under("env", containers, "valueFrom", `${source}KeyRef`),
  ];
  const uses = {
    ServiceAccount: [{ name: stringAt(pod, "serviceAccountName") }],
    ConfigMap: usesOf("configMap"),
    Secret: usesOf("secret"),
    PersistentVolumeClaim: under("volumes", [pod], "persistentVolumeClaim"),
  };
  return Object.entries(uses).flatMap(([kind, references]) => {
    const names = references
      .filter((reference) => valueAt(reference, "optional") !== true)
      .flatMap((one) => stringAt(one, "name") || stringAt(one, "secretName") || stringAt(one, "claimName") || []);
    return [...new Set(names)].map((name) => ({
      apiVersion: "v1",
      kind,
      name,
      namespace: workload.metadata.namespace,
    }));
  });
}
