import { objectKey } from "../../../../src/api/object.ts";
import { writtenDigest } from "../../../../src/desired/object.ts";
import { noSettings } from "../../../../src/desired/settings.ts";
import type { Manifest } from "../../../../src/release/format/release.ts";
import type { Action } from "../../../../src/rollout/decide/input.ts";
import type { ClusterView, WatchRequest } from "../../../../src/rollout/observation.ts";
import { kindsDefinedBy } from "../../../../src/rollout/plan/definitions.ts";
import { kindKey, type Plan, type Step } from "../../../../src/rollout/plan/plan.ts";
import type { ProgressReport } from "../../../../src/rollout/state/progress.ts";
import { PlanState } from "../../../../src/rollout/state/plan-state.ts";
import { Records } from "../../../../src/rollout/state/records.ts";
import type { ModelCluster } from "./model.ts";

/**
 * Drives a PlanState as Rollout does. A step is decided again only when it is opened or one of its topics has an event,
 * and the cluster is seen only through the watches that have been requested.
 */
export class Driver {
  state!: PlanState;
  now = 0;
  /** The keys of the objects that are watched by name. */
  readonly watchedNames = new Set<string>();
  readonly #watchedKinds = new Set<string>();
  readonly #cluster: ModelCluster;
  readonly #plan: Plan;
  readonly #earlier: Manifest[];
  #settings = noSettings;
  #records = new Records({}, () => []);
  #saved: ProgressReport | undefined;
  #known = new Map<string, string>();

  readonly #view: ClusterView = {
    get: (ref) =>
      this.#watchedKinds.has(kindKey(ref)) ? this.#cluster.view.get(ref) : { known: false, served: false },
    getUnmanaged: (ref) => {
      const managed = this.#view.get(ref);
      if (!managed.known || !managed.served || managed.live) return managed;
      return this.watchedNames.has(objectKey(ref))
        ? this.#cluster.view.getUnmanaged(ref)
        : { ...managed, known: false };
    },
    serves: (kind) => this.#cluster.view.serves(kind),
    namespaceOf: (ref) => ref.namespace,
  };

  constructor(cluster: ModelCluster, plan: Plan, earlier: Manifest[]) {
    this.#cluster = cluster;
    this.#plan = plan;
    this.#earlier = earlier;
    this.restart();
  }

  /** The status is written now and then, so a restart may find an old one, or none. */
  save(): void {
    this.#saved = this.state.progress.report(this.now);
  }

  restart(): void {
    const records = (this.#records = new Records(this.#records.saved, () => this.#settings.retries));
    this.#settings = noSettings;
    records.planChanged(this.#plan);
    const { detector } = this.#cluster;
    const earlier = [{ manifests: this.#earlier, complete: true }];
    this.state = new PlanState(this.#plan, earlier, this.#saved, {
      view: this.#view,
      detector,
      records,
      settings: () => noSettings,
      suspensions: { covers: () => false },
    });
    this.#watchedKinds.clear();
    this.watchedNames.clear();
    this.#known = this.#topics();
    this.decide(this.#plan.steps);
  }

  /** Delivers an event for whatever has changed in the cluster. */
  deliverEvents(): void {
    const [before, after] = [this.#known, (this.#known = this.#topics())];
    const topics = [...new Set([...before.keys(), ...after.keys()])];
    const changed = topics.filter((topic) => before.get(topic) !== after.get(topic));
    this.decide(changed.flatMap((topic) => this.state.stepsFor(topic)));
  }

  decide(steps: Step[]): void {
    const dirty = new Set(steps);
    for (const step of dirty) {
      dirty.delete(step);
      const { affected, watches } = this.state.reconsider(step, this.now);
      const listed = watches.flatMap((watch) => this.#open(watch)).flatMap((topic) => this.state.stepsFor(topic));
      for (const next of [...affected, ...listed]) dirty.add(next);
    }
    this.state.advance(this.now);
    const { unconfirmedStage } = this.state.barriers;
    if (unconfirmedStage !== undefined) this.decide(this.state.barriers.confirm(unconfirmedStage));
  }

  get pending(): Step[] {
    return this.#plan.steps.filter((step) => this.state.actionOf(step));
  }

  /** Does a worker's job. `check` sees the action before it takes effect. */
  work(step: Step, check: (step: Step, action: Action) => void): void {
    this.decide([step]);
    const action = this.state.actionOf(step);
    if (!action) return;
    check(step, action);
    const { objects } = this.#records;
    if (action.type === "Delete") {
      this.#cluster.delete(step.key);
      objects.deleted(step);
    } else {
      if (action.type === "Start") this.#start(step, action.live);
      else this.#cluster.write(action.manifest);
      objects.written(step, writtenDigest(action.manifest), this.#cluster.objects.get(step.key));
    }
    this.deliverEvents();
    this.decide([step]);
  }

  /** An administrator retries every Job that was deleted before it finished. */
  retryAll(): void {
    const gone = this.#records.jobs.saved.startedJobs.filter(({ job }) => !this.#cluster.objects.has(job));
    this.#settings = { ...noSettings, retries: gone.map(({ attempt }) => ({ attempt })) };
    this.decide(this.#plan.steps);
  }

  /** Returns the topics of the watches that were not open yet. */
  #open(watch: WatchRequest): string[] {
    if (watch.type === "Discovery") return [];
    const { type, ref } = watch;
    const isNewKind = !this.#watchedKinds.has(kindKey(ref));
    this.#watchedKinds.add(kindKey(ref));
    if (isNewKind) return [kindKey(ref)];
    if (type === "Managed" || this.#view.getUnmanaged(ref).known) return [];
    this.watchedNames.add(objectKey(ref));
    return [objectKey(ref)];
  }

  #start(step: Step, existing: object | undefined): void {
    const { attempt } = this.#records.jobs.begin(this.#plan, step);
    if (!existing) this.#cluster.write(step.manifest, attempt);
    this.#records.jobs.setRunning(step);
  }

  #topics(): Map<string, string> {
    const { objects, view } = this.#cluster;
    const kinds = this.#plan.steps.flatMap(({ manifest }) => [manifest.ref, ...kindsDefinedBy(manifest)]);
    return new Map([
      ...[...objects].map(([key, object]) => [key, JSON.stringify(object)] as const),
      ...kinds.map((kind) => [kindKey(kind), String(view.serves(kind))] as const),
    ]);
  }
}
