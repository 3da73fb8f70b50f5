import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { ObjectCache } from "../../src/kube/cache.ts";
import { createLogger } from "../../src/kube/log.ts";
import { type Fixture, contentMark, type Entry, newVersion, oldVersion } from "./releases.ts";
import { type Environment, until } from "./environment.ts";
import { jobSucceeded } from "../support/kubernetes.ts";

type Report = { version: string; degraded?: boolean };
const time = "2026-01-01T00:00:00Z";
const succeeded = { succeeded: 1, startTime: time, completionTime: time, conditions: jobSucceeded };
const failure = ["FailureTarget", "Failed"].map((type) => ({ type, status: "True", reason: "BackoffLimitExceeded" }));
const failed = { failed: 1, startTime: time, conditions: failure };

/** Simulates a release's operators and controllers. Each keeps writing its latest status, even to a recreated object. */
export class FakeControllers {
  readonly #environment: Environment;
  readonly #fixture: Fixture;
  readonly #stop = new AbortController();
  readonly #caches: Map<string, ObjectCache>;
  readonly #reports = new Map<Entry, Report>();
  /** The contents of the plain Deployment whose pods come up. */
  readonly rollsOut = new Set([oldVersion]);
  jobSucceeds = false;
  jobFails = false;
  readonly #running: Promise<void>;

  constructor(environment: Environment, fixture: Fixture) {
    this.#environment = environment;
    this.#fixture = fixture;
    const options = { log: createLogger("silent"), signal: this.#stop.signal };
    this.#caches = new Map(
      [kinds.clusterOperator, kinds.deployment, kinds.job].map((kind) => [
        kind.kind,
        new ObjectCache(environment.admin, kind, options),
      ]),
    );
    this.#running = this.#run();
  }

  /** Resolves once the report is stored, so that reports reach the operator's watch in the order of the calls. */
  async report(operator: Entry, report: Report, mayBeMissing = () => false): Promise<void> {
    this.#reports.set(operator, report);
    await until(
      `${operator.ref.name} to report`,
      () => (this.#live(operator) ? this.#hasReport(this.#live(operator), report) : mayBeMissing()),
      50,
    );
  }

  reported(operator: Entry): string | undefined {
    return this.#reports.get(operator)?.version;
  }

  /** Goes back to the start, in which nothing is reported and only the old content rolls out. */
  reset(): void {
    this.#reports.clear();
    this.rollsOut.delete(newVersion);
    this.jobSucceeds = false;
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#running;
  }

  #live({ ref }: Pick<Entry, "ref">): any {
    return this.#caches.get(ref.kind)?.get(ref);
  }

  #hasReport(live: any, { version, degraded = false }: Report): boolean {
    const isDegraded = live?.status?.conditions?.some((one: any) => one.type === "Degraded" && one.status === "True");
    return live?.status?.versions?.[0].version === version && isDegraded === degraded;
  }

  async #run(): Promise<void> {
    const { plain, operatorApps, job, hooks, rollsBack } = this.#fixture;
    for (; !this.#stop.signal.aborted; await sleep(50)) {
      for (const [operator, report] of this.#reports) {
        const live = this.#live(operator);
        if (live && !this.#hasReport(live, report)) await this.#setStatus(live, operatorStatus(report));
      }
      if (this.rollsOut.has(this.#live(plain)?.metadata.annotations[contentMark])) await this.#rollOut(plain);
      // No update waits for these, but a rollback would take their components to be broken.
      for (const app of rollsBack ? operatorApps : []) await this.#rollOut(app);
      if (this.jobSucceeds || this.jobFails) await this.#endJob(job, this.jobFails ? failed : succeeded);
      for (const hook of hooks) if (this.#live(hook)?.spec.suspend === false) await this.#endJob(hook, succeeded);
    }
  }

  async #rollOut(deployment: Entry): Promise<void> {
    const live = this.#live(deployment);
    if (!live || live.status.observedGeneration === live.metadata.generation) return;
    const pods = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await this.#setStatus(live, { observedGeneration: live.metadata.generation, ...pods });
  }

  async #endJob(job: Pick<Entry, "ref">, status: object): Promise<void> {
    const live = this.#live(job);
    if (live && !live.status.conditions) await this.#setStatus(live, status);
  }

  async #setStatus(live: any, status: any): Promise<void> {
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, status };
    await this.#environment.admin.patch(refOf(live), patch, { subresource: "status" }).then(
      (written) => this.#caches.get(live.kind)?.record(written),
      () => sleep(200),
    );
  }
}

function operatorStatus({ version, degraded }: Report) {
  const states = { Available: "True", Progressing: "False", Degraded: degraded ? "True" : "False" };
  return {
    versions: [{ name: "operator", version }],
    conditions: Object.entries(states).map(([type, status]) => ({ type, status, lastTransitionTime: time })),
  };
}
