// Which objects a plan waits for, and how each is judged.
import { operatorStatusOf } from "../../api/cluster-operator.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KindRef, KubeObject } from "../../api/object.ts";
import { jobState, workloadKinds } from "../../api/readiness.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import { kindsDefinedBy } from "../plan/definitions.ts";
import type { PlanPolicy } from "../plan/policy.ts";
import { definitionGate, jobGate, operatorGate, reportsOtherVersion, workloadGate } from "./gates.ts";
import { done, type Hold, type Verdict } from "./verdict.ts";

/** `"false"` on a workload or Job: it is done once it is written. */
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

/** An object that holds its content. `served` says, for each of the gate's `awaitedKinds`, whether the server serves it. */
type Subject = {
  manifest: Manifest;
  live: KubeObject;
  policy: PlanPolicy;
  served: readonly (boolean | undefined)[];
  /** Those of the whole plan. */
  steps: readonly { manifest: Manifest }[];
};

/** What must be true of an object, beyond its content, for its step to be done. */
export type Gate = {
  judge: (subject: Subject) => Verdict;
  /** What the step blocks while its object cannot be seen. With `Component`, it also blocks that during a repair. */
  guards: Hold;
  /** The kinds that the object makes the server serve. */
  awaitedKinds?: (manifest: Manifest) => KindRef[];
  /** Whether the object's status proves that it has never passed this gate with this manifest. */
  wasNeverPassed?: (manifest: Manifest, live: KubeObject) => boolean;
  /** Its component's operator writes its status, so it is created as soon as its stage opens. */
  isComponentStatus?: true;
  /** It passes once, when the object has run to its end. */
  awaitsCompletion?: true;
  /** It passes when every pod runs the new template. The component's post hooks wait for that. */
  awaitsRollout?: true;
  /** It depends on pods that can start. */
  needsPods?: true;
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

export function gateFor(candidate: Candidate): Gate {
  return table.find((row) => isKind(candidate.manifest.ref, ...row.kinds) && row.isAwaited(candidate)) ?? noGate;
}
