import { type KubeObject } from "../api/object.ts";
import { jobState } from "../api/readiness.ts";
import type { Manifest } from "../release/release.ts";
import { writtenDigest } from "./content/content.ts";
import type { Drift } from "./content/drift.ts";
import { stampOf } from "./content/stamp.ts";
import type { Fight } from "./contention.ts";
import type { Situation } from "./decide.ts";
import { isJob, type Plan, type Step } from "./plan.ts";
import type { Untouched } from "./untouched.ts";

/** What is known of one object beyond what the watches say. It outlives a change of plan. */
export type ObjectMemory = {
  /** The digest of the content last applied. */
  applied?: string;
  uid?: string;
  /** When the drift that is being repaired was noticed. */
  driftedAt?: number;
  /** A repair that has been sent, and the UID that the object had before it. */
  repairing?: { drift: Drift; uid: string | undefined; driftedAt: number };
  fight?: Fight;
  /** The generation at which an autoscaler outside the release was found to target the object. */
  autoscaledAt?: number;
  failure?: Situation["failure"];
  /** The digest of the deletion manifest that has been carried out. */
  deleted?: string;
};

/** The releases that came before the one being applied, newest first. */
export type EarlierRelease = {
  manifests: readonly Manifest[];
  complete: boolean;
  /** An update that was given up came between it and the one being applied. */
  overlaid?: boolean;
};

export class Memory {
  /** The digests of the Jobs that have succeeded, by key. */
  readonly finishedJobs: Map<string, string>;
  readonly #objects = new Map<string, ObjectMemory>();
  #earlier: (Omit<EarlierRelease, "manifests"> & { manifests: Map<string, Manifest> })[] = [];

  constructor(finishedJobs: Iterable<[string, string]>) {
    this.finishedJobs = new Map(finishedJobs);
  }

  of({ key }: Step): ObjectMemory {
    const memory = this.#objects.get(key) ?? {};
    this.#objects.set(key, memory);
    return memory;
  }

  /** Forgets what a new plan has no use for. */
  keepFor({ steps }: Plan): void {
    const keys = new Map(steps.map((step) => [step.key, step]));
    for (const [key, memory] of this.#objects) {
      if (!keys.has(key)) this.#objects.delete(key);
      if (!keys.get(key)?.manifest.delete) memory.deleted = undefined;
      memory.failure = undefined;
    }
  }

  setEarlier(releases: readonly EarlierRelease[]): void {
    this.#earlier = releases.map(({ manifests, ...rest }) => ({
      manifests: new Map(manifests.filter((manifest) => !manifest.delete).map((manifest) => [manifest.key, manifest])),
      ...rest,
    }));
  }

  /** Learns from a state of the object. A Job may be cleaned up in the instant after it succeeds. */
  notice(step: Step, live: KubeObject): void {
    const memory = this.of(step);
    const digest = stampOf(live)?.digest;
    memory.uid = live.metadata.uid;
    // Once the step's content has been applied, older content can only be a late write, which is drift.
    if (digest && memory.applied !== step.digest) memory.applied = digest;
    if (isJob(step) && (digest === step.digest || step.manifest.createOnly) && jobState(live).done)
      this.finishedJobs.set(step.key, step.digest);
  }

  isFinished(step: Step): boolean {
    return (
      (step.manifest.delete ? this.of(step).deleted : isJob(step) && this.finishedJobs.get(step.key)) === step.digest
    );
  }

  /** An object that this process has never seen had the content of the last release, unless the update has been there. */
  appliedTo(step: Step, untouched: Pick<Untouched, "has">): Situation["applied"] {
    const candidates = this.#earlier.flatMap(({ manifests }) => manifests.get(step.key) ?? []);
    const completed = this.#earlier.find(({ complete }) => complete);
    const baseline = completed?.manifests.get(step.key);
    if (!this.of(step).applied && baseline && completed?.overlaid) return "unknown";
    const digest = this.of(step).applied ?? (baseline && writtenDigest(baseline));
    if (!digest) return undefined;
    if (!this.of(step).applied && digest !== step.digest && !untouched.has(step)) return "unknown";
    return digest === step.digest
      ? step.manifest
      : (candidates.find((manifest) => writtenDigest(manifest) === digest) ?? "unknown");
  }
}
