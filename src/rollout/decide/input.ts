// What goes into the decision on one step, and what comes out. All of it is data.
import type { KubeObject } from "../../api/object.ts";
import type { StartedJob } from "../../api/release-state.ts";
import type { Manifest } from "../../release/format/release.ts";
import type { Drift } from "../apply/fields/drift.ts";
import type { Observation, WatchRequest } from "../observation.ts";
import type { Plan, Step } from "../plan/plan.ts";
import type { Verdict } from "../readiness/verdict.ts";
import type { Conflict } from "./conflicts.ts";

/** An object, and while it is missing also the namespace that it would be created in. */
export type ObservedObject = Observation & { namespace?: Observation & { name: string } };

/** The content last applied to an object: the step's manifest, an earlier release's, one that is not loaded, or none. */
export type Applied = Manifest | "unknown" | undefined;

/** The error of the last request for a step, once it has failed several times. */
export type Failure = { error: unknown; retryAt: number };

export type StepFacts = {
  plan: Plan;
  step: Step;
  now: number;
  object: ObservedObject;
  /** The object at the API version of `applied`, if that is an earlier release's manifest. Otherwise the same as `object`. */
  appliedObject: ObservedObject;
  /** For each kind that the step's gate awaits, whether it is served. */
  served: readonly (boolean | undefined)[];
  /** The CRD that the gate reads, if it reads one. */
  definition: Observation | undefined;
  /** Whether the order lets new content through to the step. */
  open: boolean;
  stageOpen: boolean;
  /** Whether the step has ever been open. */
  started: boolean;
  applied: Applied;
  /** Whether the object is missing, and is known to have existed. */
  wasDeleted: boolean;
  /** Whether the step's Job has succeeded, its hook has been applied, or its deletion has been sent. */
  finished: boolean;
  /** The current attempt of the step's Job, if there is one. */
  attempt: StartedJob | undefined;
  /** Whether the existing Job may be deleted to make way for a new attempt. */
  isReplaceable: boolean;
  /** Whether a later hook of the same phase has failed. */
  phaseFailed: boolean;
  /** Whether every hook of the step's phase has been applied. The order cannot tell: a hook that lacks a namespace blocks nothing. */
  phaseApplied: boolean;
  /** Whether an administrator has exempted the object from deletion. */
  kept: boolean;
  /** Whether the step's component is suspended, or the one that the object belonged to in an earlier release. */
  suspended: boolean;
  /** Set if a takeover holds the write back, because changing these fields would restart pods. */
  heldFields: readonly string[] | undefined;
  /** Whether the step's Job may have run before a takeover, and nobody has allowed it to run again. */
  isRerunHeld: boolean;
  /** As in `Settings`. */
  mayGoBack?: boolean;
  /** For a Job of a rollback, the key of a Job of the abandoned release that has not ended or gone. */
  abandonedJob: string | undefined;
  failure: Failure | undefined;
  conflict: Conflict | undefined;
  /** An object that keeps changing is not read again before this time. */
  compareAt: number | undefined;
};

/** Asks for an object's drift from a manifest. With `foreignOnly`, only the fields that others have set count. */
export type DriftQuery = { manifest: Manifest; live: KubeObject; foreignOnly: boolean };

/** With `needsComparison`, the watch does not show enough: the object must be read and compared with the server's help. */
export type DriftResult = { drift: Drift | undefined; needsComparison: boolean };

/** The facts, and the answer to `driftQueryFor(facts)`. */
export type StepInput = StepFacts & DriftResult;

export type Action =
  /** `repair` is absent when the object gets this content for the first time. `restores` is set if it had been deleted. */
  | { type: "Write"; manifest: Manifest; repair?: Drift; restores?: boolean }
  /** Reads the whole object, and compares its values. */
  | { type: "Compare"; manifest: Manifest }
  /** `replaces` is set if a Job of the same name is to follow. */
  | { type: "Delete"; live: KubeObject; replaces?: boolean }
  /** Creates a Job, or resumes `live`. */
  | { type: "Start"; manifest: Manifest; live?: KubeObject };

export type Decision = {
  verdict: Verdict;
  action?: Action;
  /** A watch that the step is waiting for, beyond those of `watchesFor`. */
  watch?: WatchRequest;
  drifted?: boolean;
  recheckAt?: number;
  /** A change of `StepFacts.finished` that needs no request. */
  finished?: boolean;
};
