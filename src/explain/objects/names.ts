// Finds objects by what a user of kubectl types.
import { groupOf, type KindRef, type ObjectRef } from "../../api/object.ts";
import { editDistance } from "../../api/text.ts";

/** `kind` is a kind, a plural or a short name, perhaps followed by a version and a group. */
export type TypedName = { kind: string; namespace?: string; name?: string };

/** Other names of kinds, by the kind in lower case. */
export type Aliases = ReadonlyMap<string, readonly string[]>;

/** Kubernetes' own short names, since a dump has no discovery. */
const shortNames: Record<string, string> = {
  cj: "cronjob",
  cm: "configmap",
  co: "clusteroperator",
  crd: "customresourcedefinition",
  crds: "customresourcedefinition",
  deploy: "deployment",
  ds: "daemonset",
  ep: "endpoints",
  hpa: "horizontalpodautoscaler",
  ing: "ingress",
  limits: "limitrange",
  netpol: "networkpolicy",
  ns: "namespace",
  pc: "priorityclass",
  pdb: "poddisruptionbudget",
  po: "pod",
  pv: "persistentvolume",
  pvc: "persistentvolumeclaim",
  quota: "resourcequota",
  rc: "replicationcontroller",
  rs: "replicaset",
  sa: "serviceaccount",
  sc: "storageclass",
  sts: "statefulset",
  svc: "service",
};

const maxSuggestions = 5;

/** Takes `KIND`, `KIND/NAME`, `KIND/NAMESPACE/NAME`, and these with a space after the kind, as Keelson prints them. */
export function parseTypedName(text: string, namespace?: string): TypedName {
  const withoutHook = text.trim().replace(/ \((?:pre|post)-[a-z -]+\)$/, "");
  const [, kind, inText, name] = /^([^/\s]+)(?:(?:\/|\s+)(?:([^/]+)\/)?([^/]+))?$/.exec(withoutHook) ?? [];
  if (!kind) throw new Error(`"${text}" is not the name of an object: write KIND/NAME, or KIND/NAMESPACE/NAME`);
  if (inText && namespace && inText !== namespace)
    throw new Error(`"${text}" is in the namespace ${inText}, but --namespace is ${namespace}`);
  return { kind, namespace: inText ?? namespace, name };
}

/** The same from a command's arguments, where kubectl would take several objects. */
export function parseTypedWords(words: string[], namespace?: string): TypedName {
  if (words.length > (words[0]?.includes("/") ? 1 : 2))
    throw new Error(`"${words.join(" ")}" names several objects: name one, or list them by kind or with --search`);
  return parseTypedName(words.join(" "), namespace);
}

export function isOfKind(ref: KindRef, typed: string, aliases?: Aliases): boolean {
  if (typed.includes(",")) return typed.split(",").some((one) => isOfKind(ref, one, aliases));
  const [word = "", ...rest] = typed.toLowerCase().split(".");
  const kind = ref.kind.toLowerCase();
  const names = [kind, `${kind}s`, `${kind}es`, kind.replace(/y$/, "ies"), ...(aliases?.get(kind) ?? [])];
  // kubectl takes the start of a group too, as in `roles.rbac`.
  const group = rest.filter((part, index) => index > 0 || !/^v\d+(?:(?:alpha|beta)\d+)?$/.test(part)).join(".");
  const isInGroup = !group || `${groupOf(ref)}.`.startsWith(`${group}.`);
  return isInGroup && (names.includes(word) || shortNames[word] === kind);
}

/** As in kubectl, the namespace is ignored for an object that has none. */
export function objectsNamed<Ref extends ObjectRef>(objects: Ref[], typed: TypedName, aliases?: Aliases): Ref[] {
  return objects.filter(
    (ref) =>
      (typed.name === undefined || ref.name === typed.name) &&
      (!typed.namespace || !ref.namespace || ref.namespace === typed.namespace) &&
      isOfKind(ref, typed.kind, aliases),
  );
}

/** The objects whose name is the same, a few typing errors away, or contains the typed one. The nearest come first. */
export function nearObjects<Ref extends ObjectRef>(objects: Ref[], typed: TypedName, aliases?: Aliases): Ref[] {
  const wanted = (typed.name ?? typed.kind).toLowerCase();
  const allowed = Math.min(3, Math.ceil(wanted.length / 3) + 1);
  return objects
    .flatMap((ref) => {
      const name = ref.name.toLowerCase();
      const errors = Math.abs(name.length - wanted.length) > allowed ? Infinity : editDistance(name, wanted);
      const distance = Math.min(errors, name.includes(wanted) ? allowed : Infinity);
      return distance > allowed ? [] : [{ ref, cost: distance + (isOfKind(ref, typed.kind, aliases) ? 0 : allowed) }];
    })
    .toSorted((a, b) => a.cost - b.cost)
    .slice(0, maxSuggestions)
    .map(({ ref }) => ref);
}
