import { numberAt } from "../../api/json.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import type { Settings } from "../../desired/settings.ts";
import { stampOf } from "../../desired/stamp.ts";
import type { Drift } from "../apply/fields/drift.ts";
import { type ComparisonBackoff, nextComparison } from "../decide/comparison.ts";
import { afterRepair, type Conflict } from "../decide/conflicts.ts";
import type { Decision, Failure } from "../decide/input.ts";
import type { Step } from "../plan/plan.ts";

/** A repair that has been sent. `uid` is the one that the object had before it. */
export type Repair = Readonly<{ drift: Drift; uid: string | undefined; driftedAt: number }>;

/** A write that a takeover holds back. It is checked again when the object or the settings change. */
type HeldRestart = { fields: readonly string[]; uid?: string; generation?: number; settings: Settings };

/** What is known about a step's object beyond what the watches show. */
export type ObjectRecord = Readonly<{
  /** The digest of the content last applied. */
  applied?: string;
  uid?: string;
  /** The count that a workload was last seen with. */
  replicas?: number;
  /** When the drift that is being repaired was first seen. */
  driftedAt?: number;
  repair?: Repair;
  /** The digest of a write that is no repair, and has failed. Its first requests may have been stored. */
  unfinished?: string;
  conflict?: Conflict;
  held?: HeldRestart;
  comparisons?: ComparisonBackoff;
  /** The autoscalers that were found to target the object. */
  autoscalers?: readonly ObjectRef[];
  /** The generation of the object for which `autoscalers` holds. */
  autoscaledAt?: number;
  failure?: Failure;
  /** The digest of the deletion manifest that has been carried out. */
  deleted?: string;
  /** The UID of the object whose deletion the server last accepted. */
  deletedUid?: string;
  /** How many writes in a row have turned out to have nothing to do. */
  idleWrites?: number;
}>;

/** The only writer of `ObjectRecord`. A record outlives a change of plan, but not the process. */
export class ObjectRecords {
  /** By step ID. */
  #records = new Map<string, ObjectRecord>();
  /** The IDs of the plan's steps that delete their object. */
  #deletions: string[] = [];

  get({ id }: Step): ObjectRecord {
    return this.#records.get(id) ?? {};
  }

  planChanged(steps: readonly Step[]): void {
    // A later plan must not repair what this one was to delete. If the object is still there, it is observed again.
    for (const id of this.#deletions) this.#update({ id }, { applied: undefined });
    this.#deletions = steps.filter(({ manifest }) => manifest.delete).map(({ id }) => id);
    this.#records = new Map(steps.map((step) => [step.id, { ...this.get(step), failure: undefined, held: undefined }]));
    for (const step of steps) if (!step.manifest.delete) this.#update(step, { deleted: undefined });
  }

  observed(step: Step, live: KubeObject): void {
    const { applied } = this.get(step);
    this.#update(step, {
      uid: live.metadata.uid,
      replicas: numberAt(live, "spec", "replicas"),
      // Once the step's content has been applied, older content can only be a late write, which is drift.
      applied: applied === step.digest ? applied : stampOf(live)?.digest || applied,
    });
  }

  /** `isKnown` is false while the watches cannot show the object. */
  decided(step: Step, { action, drifted }: Decision, isKnown: boolean, now: number): void {
    if (!action && isKnown) this.#update(step, { failure: undefined, unfinished: undefined, idleWrites: 0 });
    if (drifted) this.#update(step, { driftedAt: this.get(step).driftedAt ?? now });
    else if (isKnown) this.#update(step, { driftedAt: undefined });
  }

  actionFailed(step: Step, failure: Failure): void {
    this.#update(step, { failure });
  }

  actionSucceeded(step: Step): void {
    this.#update(step, { failure: undefined });
  }

  autoscalersListed(step: Step, autoscalers: readonly ObjectRef[], generation: number | undefined): void {
    this.#update(step, { autoscalers, autoscaledAt: generation });
  }

  compared(step: Step, now: number): void {
    this.#update(step, { comparisons: nextComparison(this.get(step).comparisons, now) });
  }

  /** With `drift`, the write is a repair. */
  writeStarted(step: Step, drift: Drift | undefined, now: number): void {
    const { uid, driftedAt = now } = this.get(step);
    this.#update(step, { repair: drift && { drift, uid, driftedAt } });
  }

  written(step: Step, digest: string, { metadata }: KubeObject): void {
    this.#update(step, { applied: digest, uid: metadata.uid, autoscaledAt: metadata.generation });
  }

  writeInterrupted(step: Step, digest: string): void {
    this.#update(step, { unfinished: digest });
  }

  writeEnded(step: Step, hasWritten: boolean): void {
    const idleWrites = hasWritten ? 0 : (this.get(step).idleWrites ?? 0) + 1;
    this.#update(step, { repair: undefined, unfinished: undefined, idleWrites });
  }

  /** Adds what the whole object showed to the repair in flight: its UID if that was unknown, and any better list of fields. */
  repairRefined(step: Step, live: KubeObject, fields: string[] | undefined): void {
    const { repair } = this.get(step);
    if (!repair) return;
    const drift = fields ? { ...repair.drift, fields } : repair.drift;
    this.#update(step, { repair: { ...repair, drift, uid: repair.uid ?? live.metadata.uid } });
  }

  restartHeld(step: Step, held: HeldRestart): void {
    this.#update(step, { held });
  }

  /** The fields of a held write, while that finding is current. */
  heldFields(step: Step, live: KubeObject | undefined, settings: Settings): readonly string[] | undefined {
    const { held } = this.get(step);
    const isCurrent = held?.uid === live?.metadata.uid && held?.generation === live?.metadata.generation;
    return isCurrent && held?.settings === settings ? held.fields : undefined;
  }

  repairCancelled(step: Step): void {
    this.#update(step, { repair: undefined });
  }

  /** Ends the repair in flight, if there is one, and returns it. */
  repaired(step: Step, now: number): Repair | undefined {
    const { repair, conflict: last } = this.get(step);
    if (!repair) return undefined;
    const conflict = afterRepair(last, repair.driftedAt, now, repair.drift);
    this.#update(step, { repair: undefined, driftedAt: undefined, conflict });
    return repair;
  }

  deletionAccepted(step: Step, live: KubeObject): void {
    this.#update(step, { deletedUid: live.metadata.uid });
  }

  deleted(step: Step): void {
    this.#update(step, { deleted: step.digest, applied: undefined });
  }

  /** A request may end after its step has left the plan, and must not bring the record back. */
  #update({ id }: Pick<Step, "id">, change: ObjectRecord): void {
    const record = this.#records.get(id);
    if (record) this.#records.set(id, { ...record, ...change });
  }
}
