// Gives objects their namespaces, and makes each namespace exist before its first user.
import { isKind, kinds } from "../../api/kinds.ts";
import { annotationKeys } from "../format/annotations.ts";
import { hookKeys } from "../format/hooks.ts";
import type { Problem } from "../format/release.ts";
import { scopeCheck } from "../format/scopes.ts";
import { keyOf, problemOf, type ComponentObject } from "./objects.ts";

/** A component, with the place of its `namespace` field. */
export type NamespaceUser = { name: string; namespace?: string; isChart: boolean; file: string; line: number };

const builtIn = new Set(["default", "kube-system", "kube-public", "kube-node-lease"]);

export function fillInNamespaces(objects: ComponentObject[], components: NamespaceUser[]): Problem[] {
  const scopeOf = scopeCheck(objects.map(({ body }) => body));
  const defaults = new Map(components.map((one) => [one.name, one.namespace ?? (one.isChart ? "default" : undefined)]));
  return objects.flatMap((object) => {
    const { metadata } = object.body;
    const scope = scopeOf(object.body);
    // The server ignores it, but it would make two names for one object.
    if (scope === "Cluster") delete metadata.namespace;
    if (scope === "Cluster" || metadata.namespace) return [];
    // A kind of unknown scope gets the namespace too. The operator drops it if the kind has none.
    const namespace = defaults.get(object.component);
    if (namespace) metadata.namespace = namespace;
    if (namespace || !scope) return [];
    return [problemOf(object, `${keyOf(object)} has no namespace; give it one, or set the component's namespace`)];
  });
}

/** `objects` and `components` are in the order of the release. A Namespace may be added, or moved to an earlier component. */
export function provideNamespaces(objects: ComponentObject[], components: NamespaceUser[]): ComponentObject[] {
  const firstUserOf = (name: string, owner?: string): NamespaceUser | undefined => {
    const users = new Set(objects.filter(({ body }) => body.metadata.namespace === name).map((one) => one.component));
    return components.find((one) => one.namespace === name || users.has(one.name) || one.name === owner);
  };
  const defined = objects.filter(({ body }) => isKind(body, kinds.namespace));
  const made = components.flatMap(({ name: component, namespace: name, file, line }, index): ComponentObject[] => {
    const isFirst = components.findIndex((one) => one.namespace === name) === index;
    if (!name || !isFirst || builtIn.has(name) || defined.some(({ body }) => body.metadata.name === name)) return [];
    return [{ component, file, line, body: { ...kinds.namespace, metadata: { name } } }];
  });
  for (const object of [...defined, ...made]) {
    const { metadata } = object.body;
    if (metadata.annotations?.[hookKeys.phases] || metadata.annotations?.[annotationKeys.delete]) continue;
    object.component = firstUserOf(metadata.name, object.component)?.name ?? object.component;
    // A pre-install hook needs its namespace too.
    metadata.annotations = { ...metadata.annotations, [hookKeys.first]: "true" };
  }
  return [...made, ...objects];
}
