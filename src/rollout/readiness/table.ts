// Which objects a plan waits for, and how each is judged.
import { operatorStatusOf } from "../../api/cluster-operator.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KindRef } from "../../api/object.ts";
import { jobState, workloadKinds } from "../../api/readiness.ts";
import { hasExpressions } from "../../release/format/expressions.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import { kindsDefinedBy } from "../plan/definitions.ts";
import type { PlanPolicy } from "../plan/policy.ts";
import { isCustomKind } from "./definition.ts";
import type { Gate } from "./gate.ts";
import { definitionGate, jobGate, operatorGate, reportsOtherVersion, workloadGate } from "./gates.ts";
import { customResourceGate, withExpressions } from "./resource-gate.ts";
import { done } from "./verdict.ts";

/** `"false"` on an object: it is done once it is written. */
const waitAnnotation = "keelson.dev/wait";

/** A manifest, and its part in a plan. */
type Candidate = {
  manifest: Manifest;
  isHook: boolean;
  /** It starts a Job, or a pod that is a hook. */
  isJob: boolean;
  /** Its component has a ClusterOperator. */
  hasOperator: boolean;
  policy: PlanPolicy;
};

type Row = Gate & { kinds: readonly KindRef[]; isAwaited: (candidate: Candidate) => boolean };

const optsOut = ({ annotations }: Manifest): boolean => annotations[waitAnnotation] === "false";
const isOrdinary = ({ manifest, isHook }: Candidate): boolean =>
  !isHook && !manifest.delete && !manifest.createOnly && !optsOut(manifest);
const expectedVersions = (manifest: Manifest) => operatorStatusOf(bodyOf(manifest)).versions ?? [];

/** The first row that matches applies. */
const table: readonly Row[] = [
  {
    kinds: [kinds.clusterOperator],
    isAwaited: ({ manifest, isHook }) => !isHook && !manifest.delete,
    judge: ({ manifest, live, policy }) =>
      operatorGate(manifest.ref.name, expectedVersions(manifest), operatorStatusOf(live), policy.judgesOperatorsAs),
    guards: "Component",
    wasNeverPassed: (manifest, live) => reportsOtherVersion(expectedVersions(manifest), operatorStatusOf(live)),
    isComponentStatus: true,
  },
  {
    kinds: [kinds.job, kinds.pod],
    isAwaited: ({ manifest, isHook, isJob }) => isJob && (isHook || !optsOut(manifest)),
    judge: ({ live }) => jobGate(live),
    guards: "Component",
    wasNeverPassed: (_manifest, live) => !jobState(live).done,
    awaitsCompletion: true,
    needsPods: true,
  },
  {
    kinds: [kinds.crd],
    isAwaited: isOrdinary,
    judge: ({ manifest, served }) => definitionGate(manifest.key, served),
    guards: "Nothing",
    awaitedKinds: kindsDefinedBy,
  },
  {
    kinds: workloadKinds,
    isAwaited: (candidate) => isOrdinary(candidate) && candidate.policy.inProgress && !candidate.hasOperator,
    // When everything is installed at once, only the end of the install waits for a rollout.
    judge: ({ live, policy, steps }) => ({
      ...workloadGate(live, true, steps),
      ...(!policy.byLevel && { holds: "Nothing" }),
    }),
    guards: "LaterLevels",
    awaitsRollout: true,
    needsPods: true,
  },
  // A workload whose rollout is not awaited must still not have failed.
  {
    kinds: workloadKinds,
    isAwaited: (candidate) => isOrdinary(candidate) && candidate.policy.checksWorkloadHealth,
    judge: ({ live, steps }) => workloadGate(live, false, steps),
    guards: "LaterLevels",
    needsPods: true,
  },
];

/** The default: an object is done once it is written. */
export const noGate: Gate = { judge: () => done, guards: "Nothing" };

function gateByKind(candidate: Candidate): Gate {
  const { manifest, policy } = candidate;
  const row = table.find(({ kinds, isAwaited }) => isKind(manifest.ref, ...kinds) && isAwaited(candidate));
  const isAwaitedResource = policy.awaitsCustomResources && isOrdinary(candidate) && isCustomKind(manifest.ref);
  return row ?? (isAwaitedResource ? customResourceGate : noGate);
}

export function gateFor(candidate: Candidate): Gate {
  const { manifest } = candidate;
  const gate = gateByKind(candidate);
  if (!hasExpressions(manifest) || manifest.delete || optsOut(manifest)) return gate;
  return withExpressions(gate, isKind(manifest.ref, kinds.crd));
}
