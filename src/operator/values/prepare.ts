// From the requested values to everything that one release's references stand for. Pure.
import { qualifiedName } from "../../api/object.ts";
import { messageOf, shellWord } from "../../api/text.ts";
import type { SelectedRelease } from "../../desired/selection.ts";
import type { AcceptedValues } from "../../desired/values/accepted.ts";
import { checkValues, describeProblems, keyIn, secretRefsOf } from "../../desired/values/check.ts";
import type { GeneratedState } from "../../desired/values/generate.ts";
import { givenFor } from "../../desired/values/requested.ts";
import { type ClusterValues, resolveSelected } from "../../desired/values/resolve.ts";
import { fallbackValues } from "../../updates/rollback-values.ts";
import type { Release } from "../../release/format/release.ts";
import type { Declarations } from "../../release/values/declarations.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";
import { selectTarget } from "../acceptance/preflight.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import { answers } from "./generator.ts";
import type { ValuesNeeds } from "./snapshot.ts";

export type Ready = {
  state: "Ready";
  /** The record that these values build on. */
  accepted: AcceptedValues;
  values: ClusterValues;
  generatedState: GeneratedState;
  resolved: SelectedRelease;
  renewAt: number | undefined;
};

export type Prepared = { needs: ValuesNeeds } & ({ state: "Pending" } | { state: "Refused"; message: string } | Ready);

/** A selection, not yet resolved, of a release that declares values. */
export type Declared = { selected: SelectedRelease; declarations: Declarations };

/** For a release that has not been accepted yet. Undefined if it declares no values. */
export function prepareTarget(snapshot: ClusterSnapshot, release: Release): Prepared | undefined {
  const { declarations } = release;
  return declarations && prepareRequested(snapshot, { selected: selectTarget(snapshot, release), declarations });
}

export function prepareRequested(snapshot: ClusterSnapshot, target: Declared): Prepared {
  const { cluster, values } = snapshot;
  const { accepted, requested, secrets, error } = values;
  const { selected, declarations } = target;
  const history = historyOf(cluster);
  const refuse = (message: string, needs: ValuesNeeds = {}): Prepared => ({ state: "Refused", message, needs });
  if (error)
    return refuse(`${error}. Restore it from a backup, or delete it to take generated values from the objects`);
  if (!accepted || !requested) return { state: "Pending", needs: {} };
  if ("error" in requested) return refuse(requested.error);
  // Both Secrets went while no operator ran. Defaults must not silently take the place of what was set.
  if (
    history.length > 0 &&
    accepted.revisions.length === 0 &&
    !requested.version &&
    cluster.status.values?.observedVersion
  )
    return refuse(
      "the values were deleted while Keelson was not running. Give them all again: keelson values set NAME=…",
    );

  const given = givenFor(requested.values, selected.release.image, history);
  const refs = secretRefsOf(declarations.parameters, given);
  const reads = refs.map((ref) => secrets.get(qualifiedName(ref)));
  if (reads.includes(undefined)) return { state: "Pending", needs: { refs } };
  const unread = reads.flatMap((read) => read?.error ?? []);
  if (unread.length > 0)
    return refuse(`a Secret that a value refers to cannot be read: ${unread.join("; ")}`, { refs });
  const checked = checkValues(
    declarations.parameters,
    given,
    (ref) => keyIn(secrets.get(qualifiedName(ref))?.secret, ref),
    fallbackValues({ accepted, history }, selected.release, given),
  );
  const isUpdate = history.some(isCompleted) && !isSameRelease(history[0], selected.release);
  const message = describeProblems(declarations.parameters, checked, (assignments) =>
    isUpdate
      ? `keelson update --to-image ${shellWord(selected.release.image)} --set ${assignments.join(" --set ")}`
      : `keelson values set ${assignments.join(" ")}`,
  );
  const prepared = message ? refuse(message) : prepareWith(snapshot, target, accepted, checked.parameters);
  const needs = { ...prepared.needs, refs };
  const isCurrent = !isUpdate || requested.generation === cluster.clusterVersion.metadata.generation;
  return isCurrent ? { ...prepared, needs } : { state: "Pending", needs };
}

/** Adds the generated values to `parameters`, which have been checked. */
export function prepareWith(
  { values: { generations }, now }: ClusterSnapshot,
  target: Declared,
  accepted: AcceptedValues,
  parameters: ClusterValues["parameters"],
): Prepared {
  const generate = { ...target, parameters, accepted };
  const needs = { generate };
  const { result, error } = generations.find((one) => answers(one, generate, now)) ?? {};
  if (error) return { state: "Refused", message: `values cannot be generated: ${error}`, needs };
  if (!result) return { state: "Pending", needs };
  const values = { salt: accepted.salt, parameters, generated: result.generated };
  try {
    const resolved = resolveSelected(target.selected, values);
    return { state: "Ready", accepted, values, generatedState: result.state, resolved, renewAt: result.renewAt, needs };
  } catch (thrown) {
    return { state: "Refused", message: `the release cannot be given its values: ${messageOf(thrown)}`, needs };
  }
}
