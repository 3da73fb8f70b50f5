// The next record of accepted values. Pure.
import { timestamp } from "../../api/conditions.ts";
import { sameJson } from "../../api/json.ts";
import type { Revision } from "../../desired/values/accepted.ts";
import { secretTextsIn } from "../../desired/values/resolve.ts";
import { revisionsOf } from "../../desired/values/revisions.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";
import { rollbackTarget, rolledBackFrom } from "../../updates/rollback.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import type { Ready } from "./prepare.ts";
import type { ValuesNeeds } from "./snapshot.ts";

const maxRevisions = 20;
const maxChanges = 10;
const maxNames = 50;

/** What must be stored before these values may be used. Undefined if they are on record. */
export function storeFor(
  { cluster, values: { requested }, now }: ClusterSnapshot,
  { accepted, values: { parameters, generated }, generatedState, resolved }: Ready,
  rollout: Pick<Revision, "follows" | "components"> = {},
): ValuesNeeds["store"] {
  const { version, image } = resolved.release;
  const [newest] = revisionsOf(accepted, resolved.release);
  if (newest && sameJson([newest.parameters, newest.generated], [parameters, generated]))
    return sameJson(accepted.state, generatedState)
      ? undefined
      : { base: accepted, next: { ...accepted, state: generatedState } };

  const history = historyOf(cluster);
  const [head] = history;
  const inForce = accepted.revisions.find((one) => isSameRelease(one, head));
  const revision = { version, image, parameters, generated, withheld: secretTextsIn(resolved.manifests), ...rollout };
  // Until a rollout completes, an object may hold any values since the last one that did. Those are the oldest.
  const completed = inForce ? [{ ...inForce, completedIn: head?.startedTime }] : [];
  // A rollback falls back on the values that its target had, and tells them from those of the release that it left.
  const forRollback = [rollbackTarget(history), rolledBackFrom(history)].flatMap(
    (entry) => accepted.revisions.find((one) => isSameRelease(one, entry) && !isSameRelease(one, revision)) ?? [],
  );
  const earlier =
    !head || isCompleted(head)
      ? [...forRollback, ...completed]
      : accepted.revisions.toSpliced(maxRevisions - 2, accepted.revisions.length - maxRevisions + 1);
  const certificates = isSameRelease(inForce, revision) ? resolved.release.declarations?.definitions : undefined;
  const names = [
    ...Object.keys(parameters).filter((name) => parameters[name] !== inForce?.parameters[name]),
    ...Object.keys(generated).filter(
      (name) => certificates?.[name]?.type === "certificate" && generated[name] !== inForce?.generated[name],
    ),
  ];
  const change =
    names.length > 0 ? [{ time: timestamp(now), names: names.toSorted().slice(0, maxNames), version }] : [];
  const next = {
    salt: accepted.salt,
    state: generatedState,
    revisions: [revision, ...earlier],
    changes: [...change, ...accepted.changes].slice(0, maxChanges),
    requested: requested?.version && "values" in requested ? requested.values : accepted.requested,
  };
  return { base: accepted, next };
}
