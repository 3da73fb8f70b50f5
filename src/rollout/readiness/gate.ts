import type { KindRef, KubeObject } from "../../api/object.ts";
import type { Manifest } from "../../release/format/release.ts";
import type { Observation } from "../observation.ts";
import type { PlanPolicy } from "../plan/policy.ts";
import type { Hold, Verdict } from "./verdict.ts";

/** An object that holds its content. `served` says, for each of the gate's `awaitedKinds`, whether the server serves it. */
export type Subject = {
  manifest: Manifest;
  live: KubeObject;
  policy: PlanPolicy;
  served: readonly (boolean | undefined)[];
  /** Those of the whole plan. */
  steps: readonly { manifest: Manifest }[];
  /** The CRD that the object is or belongs to, if the gate has `readsDefinition`. */
  definition?: Observation;
  /** Its kind or namespace comes from a later stage. */
  isProvidedLater: boolean;
  now: number;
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
  /** It passes when every pod runs the new template, or the object reports that it is ready. The component's post hooks wait for that. */
  awaitsRollout?: true;
  /** It depends on pods that can start. */
  needsPods?: true;
  /** It needs more of a CRD than its metadata. */
  readsDefinition?: true;
};
