import { type HistoryEntry, parseClusterVersion } from "../../api/cluster-version.ts";
import { sameJson } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { type ReleaseStateStatus, stateFormat } from "../../api/release-state.ts";
import type { DriftRecord } from "../../api/rollout-report.ts";
import { knownComponents } from "../../desired/components.ts";
import { type ClusterState, historyOf } from "../../updates/cluster-state.ts";
import { isSameEntry, isSameRelease, recordCompletion } from "../../updates/history.ts";
import { withPassed } from "../../updates/rollback-records.ts";
import type { Completion, StatusDecision, StatusWrite } from "./decide.ts";
import { withNotObserved } from "./not-observed.ts";
import { type NewProblem, stampProblems } from "./problems.ts";
import { withRepair } from "./report.ts";
import { withAbandoned, withCompleted, withHolds } from "./timings.ts";
import type { StatusWriter } from "./writer.ts";

type JobRecords = Pick<ReleaseStateStatus, "finishedJobs" | "startedJobs">;

/** Owns ReleaseState's status. Only the leader writes it, so it is read once and then kept here. */
export class StatusStore {
  readonly #writer: StatusWriter;
  readonly #collect: () => Partial<ReleaseStateStatus>;
  #status: ReleaseStateStatus;
  /** The history entry whose rollout has completed, until a written history says so. */
  #completed: HistoryEntry | undefined;
  #publishedAt = 0;
  #writing: Promise<unknown> = Promise.resolve();

  /** `collect` returns the fields that other classes own. It is called just before each write. */
  constructor(writer: StatusWriter, saved: ReleaseStateStatus, collect: () => Partial<ReleaseStateStatus>) {
    this.#writer = writer;
    this.#status = { ...saved, format: stateFormat, components: knownComponents(saved) };
    this.#collect = collect;
  }

  get status(): ReleaseStateStatus {
    return this.#status;
  }

  /** The `performance.now()` at which both statuses were last up to date. */
  get publishedAt(): number {
    return this.#publishedAt;
  }

  hasSaved(jobs: JobRecords): boolean {
    const lists = ({ finishedJobs = [], startedJobs = [] }: JobRecords): unknown => [finishedJobs, startedJobs];
    return sameJson(lists(jobs), lists(this.#status));
  }

  /** The cluster, with a completion that has not been written yet in its history. */
  withCompletion(cluster: ClusterState, now: number): ClusterState {
    if (!isSameEntry(historyOf(cluster)[0], this.#completed)) return cluster;
    const status = { ...cluster.clusterVersion.status, history: recordCompletion(historyOf(cluster), now) };
    return { ...cluster, clusterVersion: { ...cluster.clusterVersion, status } };
  }

  remember(fields: StatusDecision["remember"]): void {
    this.#update({ ...fields });
  }

  addRepair(record: DriftRecord): void {
    this.#update({ drift: withRepair(this.#status.drift, record) });
  }

  passPoint(image: string, id: string): Promise<void> {
    const { rollbacks } = this.#status;
    this.#update({ rollbacks: rollbacks && withPassed(rollbacks, image, id) });
    return this.save();
  }

  /** This is written with the first report of the next plan, so that no further write follows "Completed". */
  addCompletion({ entry, report }: Completion): void {
    this.#completed = entry;
    this.#update({ timings: withCompleted(this.#status, report, entry, Date.now()) });
  }

  /** Writes ReleaseState's status now, for what must be on record before it is done. */
  save(): Promise<void> {
    return this.#serialized(() => this.#writer.writeReleaseState(this.#status));
  }

  /** Writes ReleaseState's status, and then ClusterVersion's unless that is deleted. */
  publish(live: KubeObject | undefined, { clusterVersion, report, records }: StatusWrite): Promise<void> {
    const [head, previous] = clusterVersion.history ?? [];
    // A change of values starts from the first level, so it must not resume from a report on the same release.
    const startsAgain = records === "Release" && isSameRelease(head, previous);
    return this.#serialized(async () => {
      if (records === "Release") this.#update({ timings: withAbandoned(this.#status, previous, Date.now()) });
      const saved = this.#status.rollout;
      const fields = {
        history: clusterVersion.history,
        enabledCapabilities: clusterVersion.capabilities?.enabledCapabilities ?? this.#status.enabledCapabilities,
        rollout: startsAgain ? undefined : report ? withHolds(report, saved, Date.now()) : saved,
      };
      await this.#writer.writeReleaseState({ ...this.#status, ...fields });
      // Whatever becomes of the next write, or a save would put the older report back.
      this.#update({ rollout: fields.rollout });
      if (live) await this.#writer.writeClusterVersion(live, clusterVersion);
      // Only now, since a later snapshot takes these fields to have been written.
      this.#update(fields);
      this.#completed = undefined;
      this.#publishedAt = performance.now();
    });
  }

  /** Adds the problem to both statuses, and leaves the rest as it is. */
  markNotObserved(live: KubeObject | undefined, problem: NewProblem): Promise<void> {
    return this.#serialized(async () => {
      const { problems = [] } = this.#status;
      const others = problems.filter(({ reason }) => reason !== problem.reason);
      this.#update({ problems: stampProblems(problems, [problem, ...others], Date.now()) });
      await this.#writer.writeReleaseState(this.#status);
      await this.markFailingUnknown(live, problem.message);
    });
  }

  /** Sets ClusterVersion's Failing condition to Unknown, and writes nothing else. */
  async markFailingUnknown(live: KubeObject | undefined, message: string): Promise<void> {
    const status = live && parseClusterVersion(live).status;
    if (live && status?.conditions)
      await this.#writer.writeClusterVersion(live, withNotObserved(status, message, Date.now()));
  }

  #update(fields: Partial<ReleaseStateStatus>): void {
    this.#status = { ...this.#status, ...fields };
  }

  /** One write at a time, each with the latest fields, so that none undoes another. */
  #serialized(write: () => Promise<void>): Promise<void> {
    const run = (): Promise<void> => {
      this.#update(this.#collect());
      return write();
    };
    const written = this.#writing.then(run, run);
    this.#writing = written;
    return written;
  }
}
