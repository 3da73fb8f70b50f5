// Which accepted values a release has, and what other values would alter. The operator and `diff` share this.
import type { Manifest, Release } from "../../release/format/release.ts";
import { isDerived } from "../../release/values/definitions.ts";
import type { SelectedRelease } from "../selection.ts";
import type { AcceptedValues, Revision } from "./accepted.ts";
import { type ClusterValues, resolveManifests } from "./resolve.ts";

export function valuesOf({ salt }: AcceptedValues, { parameters, generated }: Revision): ClusterValues {
  return { salt, parameters, generated };
}

/** Newest first. A folder may be edited and keep its version, so a revision counts only if it has every value. */
export function revisionsOf({ revisions }: AcceptedValues, release: Release): Revision[] {
  const { parameters = {}, definitions = {} } = release.declarations ?? {};
  const generated = Object.entries(definitions).flatMap(([name, definition]) => (isDerived(definition) ? [] : name));
  return revisions.filter(
    (one) =>
      one.image === release.image &&
      one.version === release.version &&
      Object.keys(parameters).every((name) => Object.hasOwn(one.parameters, name)) &&
      generated.every((name) => Object.hasOwn(one.generated, name)),
  );
}

/** A release's manifests with each set of values that they may have been applied with. None is left unresolved. */
export function appliedManifests(accepted: AcceptedValues | undefined, release: Release): Manifest[] {
  const { declarations, manifests } = release;
  if (!declarations) return manifests;
  if (!accepted) return [];
  return revisionsOf(accepted, release).flatMap((one) =>
    resolveManifests(manifests, declarations, valuesOf(accepted, one)),
  );
}

/** The manifests of `after` that `before`, the same selection with other values, does not have. */
export function alteredManifests(before: SelectedRelease | undefined, after: SelectedRelease): Manifest[] {
  return after.manifests.filter(({ digest }, index) => digest !== before?.manifests[index]?.digest);
}

/** For a revision that follows `inForce`. `isComplete` says whether that one's rollout has completed. */
export function alteredComponents(
  inForce: Revision | undefined,
  altered: readonly Manifest[],
  isComplete: boolean,
): string[] | undefined {
  const unfinished = inForce && isComplete ? [] : inForce?.components;
  return unfinished && [...new Set([...unfinished, ...altered.map(({ component = "" }) => component)])].toSorted();
}
