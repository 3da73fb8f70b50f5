// Orders one component's manifests as Helm does: crds/, pre hooks, ordinary objects, post hooks.
import { isKind, kinds } from "../../api/kinds.ts";
import type { KindRef } from "../../api/object.ts";
import type { Removal } from "../../api/release-state.ts";
import { type Hook, hookKeys, hookOf, type HookPhase } from "../../release/format/hooks.ts";
import type { Manifest } from "../../release/format/release.ts";

export type HookUse = {
  phase: HookPhase;
  /** The step deletes the object, once all hooks of the phase have succeeded. */
  cleansUp: boolean;
  /** The object is ordered as a hook, but is then repaired like an ordinary object. */
  lasting: boolean;
  deleteOnSuccess: boolean;
  deleteOnFailure: boolean;
};

export type HookEvent = "install" | "upgrade" | "rollback";
export type Entry = { manifest: Manifest; hook?: HookUse; removal?: Removal };
type HookManifest = { manifest: Manifest; hook: Hook };

/** Hooks of one weight and name go in this order, and other kinds after them. */
const kindOrder =
  "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration".split(
    " ",
  );

/** Whether a hook of this kind is awaited until it has succeeded. */
export function runsToEnd(kind: KindRef): boolean {
  return isKind(kind, kinds.job, kinds.pod);
}

/** `event` is undefined at rest, when no hook runs. */
export function inHookOrder(manifests: readonly Manifest[], event: HookEvent | undefined): Entry[] {
  const hooks = manifests.flatMap((manifest): HookManifest[] => {
    const hook = hookOf(manifest.annotations);
    return hook ? [{ manifest, hook: withRenewals(manifest, hook) }] : [];
  });
  const ordinary = manifests.filter(({ annotations }) => !hookOf(annotations));
  const ordinaryByKey = new Map(ordinary.map((manifest) => [manifest.key, manifest]));
  const first = ordinary.filter(isFromCrdsFolder).map((manifest) => ({ manifest }));
  const rest = ordinary.filter((manifest) => !isFromCrdsFolder(manifest)).map((manifest) => ({ manifest }));
  // A lasting hook that is not due is an ordinary object. The hooks that are due may need it.
  const due = new Set(hooks.filter(({ hook }) => event && runsAt(hook, event)).map(({ manifest }) => manifest.key));
  const lasting = hooks.filter(isLasting).filter(({ manifest: { key } }) => !ordinaryByKey.has(key) && !due.has(key));
  const once = [...new Map(lasting.map(({ manifest }) => [manifest.key, { manifest }])).values()];
  if (!event) return [...first, ...once, ...rest];
  const sorted = hooks.toSorted(byWeight);
  const before = phaseOf(sorted, `pre-${event}`, ordinaryByKey);
  const isLastingPreHook = ({ manifest }: HookManifest): boolean =>
    before.some((entry) => entry.hook?.lasting && entry.manifest.key === manifest.key);
  const remaining = sorted.filter((one) => !isLastingPreHook(one));
  return [...first, ...once, ...before, ...rest, ...phaseOf(remaining, `post-${event}`, ordinaryByKey)];
}

const runsAt = ({ phases }: Hook, event: HookEvent): boolean => phases.some((phase) => phase.endsWith(event));
const isInstallOnly = (hook: Hook): boolean => runsAt(hook, "install") && !runsAt(hook, "upgrade");

/** Charts make certificates in install hooks so that upgrades keep them. A cluster keeps them anyway, and must renew them. */
function withRenewals({ isRenewed, ref }: Manifest, hook: Hook): Hook {
  if (!isRenewed || runsToEnd(ref) || hook.deletePolicies.includes("hook-succeeded")) return hook;
  const upgrade = hook.phases.includes("pre-install") ? "pre-upgrade" : "post-upgrade";
  return isInstallOnly(hook) ? { ...hook, phases: [...hook.phases, upgrade] } : hook;
}

const isFromCrdsFolder = ({ annotations }: Manifest): boolean => annotations[hookKeys.first] === "true";

/** Every install and update leaves such a hook in place, so it is repaired like any object. */
function isLasting({ manifest, hook }: HookManifest): boolean {
  const always = runsAt(hook, "install") && runsAt(hook, "upgrade");
  return always && !runsToEnd(manifest.ref) && !hook.deletePolicies.includes("hook-succeeded");
}

/** Any other hook is done once it is written. */
export function isAwaitable(manifest: Manifest): boolean {
  const hook = hookOf(manifest.annotations);
  return !hook || runsToEnd(manifest.ref) || isLasting({ manifest, hook });
}

function byWeight(a: HookManifest, b: HookManifest): number {
  const compare = (x: string, y: string): number => Number(x > y) - Number(x < y);
  const rank = ({ kind }: KindRef): number => (kindOrder.includes(kind) ? kindOrder.indexOf(kind) : kindOrder.length);
  const [x, y] = [a.manifest.ref, b.manifest.ref];
  return a.hook.weight - b.hook.weight || compare(x.name, y.name) || rank(x) - rank(y) || compare(x.kind, y.kind);
}

function phaseOf(hooks: HookManifest[], phase: HookPhase, ordinaryByKey: ReadonlyMap<string, Manifest>): Entry[] {
  const inPhase = hooks.filter(({ hook }) => hook.phases.includes(phase));
  const byKey = new Map(inPhase.map((one) => [one.manifest.key, one]));
  const entries = [...byKey.values()].map(({ manifest, hook }) => {
    // Charts repeat an ordinary object as a hook so that it exists early. Use one manifest, or the two would undo each other.
    const ordinary = runsToEnd(manifest.ref) ? undefined : ordinaryByKey.get(manifest.key);
    const mayDelete = !ordinary && !isKind(manifest.ref, kinds.crd, kinds.namespace, kinds.claim, kinds.volume);
    const use: HookUse = {
      phase,
      cleansUp: false,
      lasting: !ordinary && isLasting({ manifest, hook }),
      deleteOnSuccess: mayDelete && hook.deletePolicies.includes("hook-succeeded"),
      deleteOnFailure: mayDelete && hook.deletePolicies.includes("hook-failed"),
    };
    const createOnly = isInstallOnly(hook) && !use.deleteOnSuccess && !runsToEnd(manifest.ref);
    const own = createOnly ? { ...manifest, createOnly } : manifest;
    return { manifest: ordinary && !ordinary.delete ? ordinary : own, hook: use };
  });
  const cleanups = entries
    .filter(({ hook }) => hook.deleteOnSuccess)
    .map(({ manifest, hook }) => ({ manifest, hook: { ...hook, cleansUp: true } }));
  return [...entries, ...cleanups.toReversed()];
}
