// Records which components are installed. As with a Helm chart, a component runs its install hooks when it first
// appears, even in an update, and its upgrade hooks from then on.
import { isKind, kinds } from "../api/kinds.ts";
import { isWorkload } from "../api/readiness.ts";
import type { ReleaseStateStatus } from "../api/release-state.ts";
import type { Mode } from "../api/rollout-report.ts";
import type { Manifest } from "../release/format/release.ts";

type Components = NonNullable<ReleaseStateStatus["components"]>;

/** A status from an older Keelson has no list of components, so they are taken from its report of a completed release. */
export function knownComponents({ components, rollout }: ReleaseStateStatus): Components | undefined {
  if (components || rollout?.mode !== "Reconciling") return components;
  const names = rollout.levels.flatMap((level) => level.components?.map(({ name }) => name) ?? []);
  return [...new Set(names)].filter(Boolean).map((name) => ({ name, rollout: "" }));
}

/** The records of the components among `manifests`, by their current names. A renamed one is matched by its object. */
function recordsOf(components: Components, manifests: readonly Manifest[]): Map<string, Components[number]> {
  const byName = new Map(components.map((record) => [record.name, record]));
  const byObject = new Map(components.map((record) => [record.object, record]));
  return new Map(
    manifests.flatMap(({ component = "", key }) => {
      const record = byName.get(component) ?? byObject.get(key);
      return record ? [[component, record]] : [];
    }),
  );
}

/** A component that this rollout installed counts only once the rollout has completed. */
export function installedBefore(
  components: Components | undefined,
  manifests: readonly Manifest[],
  mode: Mode,
  rolloutId: string,
): string[] | undefined {
  const earlier = components?.filter(({ rollout }) => mode === "Reconciling" || rollout !== rolloutId);
  return earlier && [...recordsOf(earlier, manifests).keys()];
}

/** The records of the components that `manifests` make up. A component that already has a record keeps its `rollout`. */
function componentsOf(components: Components, manifests: readonly Manifest[], rolloutId: string): Components {
  const known = recordsOf(components, manifests);
  const candidates = manifests.filter(({ ref }) => !isKind(ref, kinds.namespace, kinds.crd));
  // The last entry for a name wins, so a workload is chosen where there is one.
  const objects = new Map(
    [...candidates, ...candidates.filter(({ ref }) => isWorkload(ref))].map((one) => [one.component, one.key]),
  );
  return [...new Set(manifests.flatMap(({ component }) => component ?? []))].map((name) => ({
    name,
    rollout: known.get(name)?.rollout ?? rolloutId,
    object: objects.get(name),
  }));
}

/** The components that have left the release without being deleted. Their objects remain, so they are still installed. */
function componentsOutside(components: Components, manifests: readonly Manifest[]): Components {
  const names = new Set(manifests.map(({ component }) => component));
  const keys = new Set(manifests.map(({ key }) => key));
  return components.filter(({ name, object = "" }) => !names.has(name) && !keys.has(object));
}

type RolloutProgress = {
  mode: Mode;
  rolloutId: string;
  /** Those of the plan, and those that it omits. */
  manifests: readonly Manifest[];
  unfinishedComponents: ReadonlySet<string | undefined>;
  isComplete: boolean;
  /** The keys of the objects that pruning has left. A dropped component stays installed only if its object is one. */
  remaining?: readonly string[];
};

/** A component is recorded as soon as all its steps are done, even if the rest of the release never completes. */
export function updateComponents(recorded: Components | undefined, rollout: RolloutProgress): Components | undefined {
  const { mode, rolloutId, manifests, unfinishedComponents, isComplete, remaining } = rollout;
  const known = recorded ?? (mode === "Installing" ? [] : undefined);
  // Without a list, every component counts as already installed. A partial one would make the others count as new.
  if (!known && !isComplete) return undefined;
  const applied = manifests.filter((manifest) => !manifest.delete && !unfinishedComponents.has(manifest.component));
  const done = componentsOf(known ?? [], applied, known ? rolloutId : "");
  const [doneNames, left] = [new Set(done.map(({ name }) => name)), remaining && new Set(remaining)];
  const others = isComplete
    ? componentsOutside(known ?? [], manifests).filter(({ object = "" }) => left?.has(object) ?? true)
    : (known ?? []).filter(({ name }) => !doneNames.has(name));
  return [...done, ...others].toSorted((a, b) => (a.name < b.name ? -1 : 1));
}
