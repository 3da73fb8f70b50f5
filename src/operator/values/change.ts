// Decides whether the accepted release gets other values: requested ones, or renewed certificates. Pure.
import { timestamp } from "../../api/conditions.ts";
import { desiredStateOf, nextRolloutId } from "../../desired/state.ts";
import type { Revision } from "../../desired/values/accepted.ts";
import { resolveSelected } from "../../desired/values/resolve.ts";
import { alteredComponents, alteredManifests, revisionsOf, valuesOf } from "../../desired/values/revisions.ts";
import { mayLoseData } from "../../rollout/data-loss/check.ts";
import { describeLossesOfValues } from "../../rollout/data-loss/loss.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, rolloutIdOf } from "../../updates/history.ts";
import { findingsFor, type PreflightRequest } from "../acceptance/preflight.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import { type Declared, type Prepared, prepareRequested, prepareWith } from "./prepare.ts";
import { storeFor } from "./record.ts";
import type { ValuesNeeds } from "./snapshot.ts";

export type ValuesChange = {
  /** Whether the requested values have been found to be in force, or have been refused. */
  isAnswered: boolean;
  refusal?: string;
  needs: ValuesNeeds[];
  check?: PreflightRequest;
  requeueAt?: number;
};

export function decideChange(snapshot: ClusterSnapshot, target: Declared): ValuesChange {
  const { accepted } = snapshot.values;
  const [inForce] = accepted ? revisionsOf(accepted, target.selected.release) : [];
  const requested = changeTo(snapshot, target, inForce, prepareRequested(snapshot, target));
  if (requested.refusal === undefined || !accepted || !inForce) return requested;
  // Certificates are renewed even while the requested values are refused.
  const renewal = changeTo(snapshot, target, inForce, prepareWith(snapshot, target, accepted, inForce.parameters));
  return { ...requested, needs: [...requested.needs, ...renewal.needs], requeueAt: renewal.requeueAt };
}

function changeTo(
  snapshot: ClusterSnapshot,
  { selected }: Declared,
  inForce: Revision | undefined,
  prepared: Prepared,
): ValuesChange {
  const { cluster, values, now } = snapshot;
  const pending = { isAnswered: false, needs: [prepared.needs] };
  const refuse = (refusal: string): ValuesChange => ({ ...pending, isAnswered: true, refusal });
  if (prepared.state !== "Ready") return prepared.state === "Refused" ? refuse(prepared.message) : pending;

  const { accepted, resolved, renewAt } = prepared;
  const storing = (store: ValuesNeeds["store"]): ValuesChange => ({
    isAnswered: !store,
    needs: [{ ...prepared.needs, store }],
    requeueAt: renewAt,
  });
  const altered = alteredManifests(inForce && resolveSelected(selected, valuesOf(accepted, inForce)), resolved);
  if (altered.length === 0) return storing(storeFor(snapshot, prepared, { components: inForce?.components }));

  // Only what the values alter is checked: the rest of an update under way has been accepted already.
  const risky = inForce ? altered.filter(mayLoseData) : [];
  let check: PreflightRequest | undefined;
  if (risky.length > 0) {
    const rollout = { mode: "Updating", rolloutId: nextRolloutId } as const;
    const desired = desiredStateOf(cluster, { ...resolved, manifests: risky }, rollout, now);
    check = { scope: "DataLoss", desired, generation: cluster.clusterVersion.metadata.generation };
    const findings = findingsFor(values.check, check);
    if (!findings) return { ...pending, check };
    if (findings.error) return { ...refuse(`what the values would delete cannot be read: ${findings.error}`), check };
    if (findings.losses.length > 0) return { ...refuse(describeLossesOfValues(findings.losses)), check };
  }

  // The start time, in seconds, tells two entries of one release apart.
  const history = historyOf(cluster);
  if (history[0]?.startedTime === timestamp(now)) return { ...pending, check, requeueAt: now + 1_000 - (now % 1_000) };
  const components = alteredComponents(inForce, altered, isCompleted(history[0]));
  return { ...storing(storeFor(snapshot, prepared, { follows: rolloutIdOf(history), components })), check };
}
