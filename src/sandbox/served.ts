import { objectsAt, stringAt, valueAt } from "../api/json.ts";
import type { KindRef, KubeObject } from "../api/object.ts";
import type { KubeClient } from "../kube/client.ts";

const accept = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(",");

/** The kinds that can be watched, as kubectl discovers them. A group's preferred version comes first. */
export async function watchableKinds(client: KubeClient): Promise<KindRef[]> {
  const lists = await Promise.all(["/api", "/apis"].map((path) => client.requests.json("GET", path, { accept })));
  return lists
    .flatMap((list) => objectsAt(list, "items"))
    .flatMap((group) =>
      objectsAt(group, "versions").flatMap((version) => {
        const parts = [stringAt(group, "metadata", "name"), stringAt(version, "version")];
        const apiVersion = parts.filter(Boolean).join("/");
        return objectsAt(version, "resources")
          .filter(({ verbs }) => Array.isArray(verbs) && verbs.includes("watch"))
          .map((resource) => ({ apiVersion, kind: stringAt(resource, "responseKind", "kind") ?? "" }));
      }),
    );
}

/** The kind of a CRD, at each version that it serves. */
export function kindsOf(crd: KubeObject): KindRef[] {
  const [group, kind = ""] = [stringAt(crd, "spec", "group"), stringAt(crd, "spec", "names", "kind")];
  return objectsAt(crd, "spec", "versions")
    .filter((version) => valueAt(version, "served") === true)
    .map((version) => ({ apiVersion: `${group}/${stringAt(version, "name")}`, kind }));
}
