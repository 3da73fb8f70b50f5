import type { ReleaseRef } from "../api/cluster-version.ts";
import type { NewCondition } from "../api/conditions.ts";
import { sameJson } from "../api/json.ts";
import type { PhaseIn, Withdrawn } from "../api/release-state.ts";
import { messageOf } from "../api/text.ts";
import { monotonicNow } from "../kube/clock.ts";
import type { Logger } from "../kube/log.ts";
import { WorkQueue } from "../kube/queue.ts";
import type { NetworkOptions } from "../release/http/request.ts";
import type { RegistryOptions } from "../release/registry/options.ts";
import type { FetchOffers } from "./channels/fetch.ts";
import { fetchGraph, type GraphFailure, type GraphQuery, graphQuery, type GraphSource } from "./cincinnati.ts";
import type { GraphUpdates } from "./graph.ts";
import { type Alert, firingAlerts, type PrometheusTarget, queryMatches } from "./prometheus.ts";
import { QueryCache } from "./query-cache.ts";
import { afterAttempt, currentOffers, phaseInsOf, recoverRetrieval, type Retrieval, retrieving } from "./retrieval.ts";
import { forHostedCluster, type QueryLookup } from "./risks.ts";
import { resolveTarget } from "./target.ts";
import { type UpdateLists, updateLists } from "./update-lists.ts";
import type { UpgradeableCondition } from "./upgradeable.ts";

export type UpdateInput = GraphSource & {
  /** The cluster's egress proxy and trusted CAs. */
  network?: Omit<NetworkOptions, "signal">;
  /** Without it, PromQL rules cannot be evaluated. */
  prometheus?: PrometheusTarget;
  hypershift?: boolean;
  /** Whether the gate ClusterUpdateAcceptRisks is on. */
  acceptRisks?: boolean;
  upgradeable?: UpgradeableCondition;
};

export type UpdateStatus = UpdateLists & {
  retrievedUpdates: NewCondition;
  /** The graph's entry for the current version, whose `url` and `channels` belong in `status.desired`. */
  current?: ReleaseRef;
  /** Undefined while that is not known. */
  withdrawn?: Withdrawn[];
  /** Known when `withdrawn` is. */
  phaseIns?: PhaseIn[];
  /** Set while a repository's graph is read for a new spec. A request waits, since its release may be withdrawn. */
  isAsking?: boolean;
  isFromRepository?: boolean;
};

export type UpdateServiceOptions = {
  log: Logger;
  /** Called with each change, and possibly from within `observe`. */
  onStatus: (status: UpdateStatus) => void;
  /** How the cluster pulls, for a graph in a repository. */
  registry: () => Promise<RegistryOptions>;
  /** Two to four minutes by default, so that clusters that start together do not ask together. */
  intervalMs?: number;
  now?: () => number;
};

/**
 * Keeps the lists of updates current. Call `observe` on every change to its inputs: it asks the update service only
 * when the query has changed, when a request names a version that is not listed, and on its timer. A repository is
 * asked at every change of the spec.
 */
export class UpdateService {
  readonly #options: Required<UpdateServiceOptions>;
  readonly #queue: WorkQueue;
  readonly #stopping = new AbortController();
  readonly #results = new QueryCache();
  #input: UpdateInput | undefined;
  #query: GraphQuery | GraphFailure | undefined;
  #attempt = new AbortController();
  #retrieval: Retrieval = retrieving;
  #alerts: Alert[] = [];
  #wanted = new Set<string>();
  #status: UpdateStatus | undefined;
  #fetchOffers: FetchOffers | undefined;
  #isAsking = false;

  constructor({ intervalMs = (2 + 2 * Math.random()) * 60_000, now = Date.now, ...options }: UpdateServiceOptions) {
    this.#options = { ...options, intervalMs, now };
    const tasks: Record<string, () => Promise<void> | void> = {
      graph: () => this.#fetchGraph(),
      alerts: () => this.#fetchAlerts(),
      query: () => this.#runQuery(),
      phaseIn: () => this.#publish(),
    };
    this.#queue = new WorkQueue({
      concurrency: 4,
      run: async (key) => tasks[key]?.(),
      onFailure: (key, { error }) => options.log.error({ key, error: messageOf(error) }, "cannot refresh updates"),
    });
  }

  /** When the answer now in use was retrieved. */
  get retrievedAt(): number | undefined {
    return this.#retrieval.answer?.at;
  }

  observe(input: UpdateInput): void {
    const { spec, status } = input.clusterVersion;
    const [before, query, now] = [this.#input, graphQuery(input), this.#options.now()];
    const changed = !sameJson(query, this.#query);
    [this.#input, this.#query] = [input, query];
    if (changed && "reason" in query) this.#retrieval = afterAttempt(retrieving, query, now);
    else if (changed && "channel" in query)
      this.#retrieval = before ? retrieving : recoverRetrieval(input.clusterVersion, query, now);

    const newRequest = spec.desiredUpdate?.version !== before?.clusterVersion.spec.desiredUpdate?.version;
    const unlisted = newRequest && resolveTarget(spec.desiredUpdate, status).kind === "unresolved";
    const mayBeWithdrawn = "repository" in query && !sameJson(spec, before?.clusterVersion.spec);
    // Not for a new current version, which is what accepting the request leads to.
    this.#isAsking ||= mayBeWithdrawn;
    if (changed || unlisted || mayBeWithdrawn || !sameJson(input.network, before?.network)) {
      this.#attempt.abort();
      this.#queue.add("graph");
    }
    if (!sameJson([input.acceptRisks, input.prometheus], [before?.acceptRisks, before?.prometheus]))
      this.#queue.add("alerts");
    this.#publish();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#attempt.abort();
    await this.#queue.stop();
  }

  async #fetchGraph(): Promise<void> {
    const { log, now, intervalMs } = this.#options;
    if (!this.#query || "reason" in this.#query || this.#stopping.signal.aborted) return;
    const { signal } = (this.#attempt = new AbortController());
    const result = await this.#ask(this.#query, signal);
    if (signal.aborted) return;
    this.#isAsking = false;
    if ("reason" in result) log.warn({ reason: result.reason, error: result.message }, "cannot retrieve updates");
    else if (!sameJson(result.dropped, this.#retrieval.answer?.graph.dropped ?? []))
      log.warn({ dropped: result.dropped }, "some targets in the update graph cannot be used");
    this.#retrieval = afterAttempt(this.#retrieval, result, now());
    this.#queue.addAfter("graph", intervalMs);
    this.#publish();
  }

  async #ask(query: GraphQuery, signal: AbortSignal): Promise<GraphUpdates | GraphFailure> {
    if ("url" in query) return fetchGraph(query, { ...this.#input?.network, signal });
    this.#fetchOffers ??= (await import("./channels/fetch.ts")).offerFetcher(this.#options.registry);
    return this.#fetchOffers(query, signal);
  }

  async #fetchAlerts(): Promise<void> {
    const target = this.#input?.acceptRisks ? this.#input.prometheus : undefined;
    try {
      this.#alerts = target ? await firingAlerts(target, this.#stopping.signal) : [];
    } catch (error) {
      this.#options.log.warn({ error: messageOf(error) }, "cannot read alerts; keeping those last seen");
    }
    if (target) this.#queue.addAfter("alerts", this.#options.intervalMs);
    this.#publish();
  }

  async #runQuery(): Promise<void> {
    const [target, next] = [this.#input?.prometheus, this.#results.next(this.#wanted)];
    if (!target || !next) return;
    if (next.at > monotonicNow()) return this.#queue.addAfter("query", next.at - monotonicNow());
    const result = await queryMatches(target, next.query, this.#stopping.signal).catch((error: unknown) => ({
      error: messageOf(error),
    }));
    this.#results.record(next.query, result, monotonicNow());
    this.#publish();
  }

  #publish(): void {
    if (!this.#input || this.#stopping.signal.aborted) return;
    const { clusterVersion, prometheus, hypershift, acceptRisks, upgradeable } = this.#input;
    const { spec, status: written } = clusterVersion;
    const [wanted, now, graph] = [new Set<string>(), this.#options.now(), this.#retrieval.answer?.graph];
    const { condition, updates, changesAt } = currentOffers(this.#retrieval, now);
    if (changesAt < Infinity) this.#queue.addAfter("phaseIn", changesAt - now);
    const lookup: QueryLookup = (given) => {
      if (!prometheus) return { error: "no Prometheus is configured" };
      const query = hypershift ? forHostedCluster(given, spec.clusterID) : given;
      wanted.add(query);
      return this.#results.get(query);
    };
    const accepted = spec.desiredUpdate?.acceptRisks?.map(({ name }) => name) ?? [];
    const lists = updateLists({
      updates,
      currentVersion: written.desired?.version,
      lookup,
      gate: acceptRisks ? { accepted, sources: upgradeable?.sources ?? [], alerts: this.#alerts } : undefined,
      previous: this.#status ?? written,
      now,
    });
    this.#wanted = wanted;
    this.#results.prune(wanted, monotonicNow());
    if (wanted.size > 0) this.#queue.add("query");
    const isFromRepository = this.#query && "repository" in this.#query;
    const { withdrawn } = graph ?? this.#retrieval;
    const withdrawals = isFromRepository
      ? { isFromRepository, withdrawn, phaseIns: graph && phaseInsOf(graph), isAsking: this.#isAsking }
      : { withdrawn: [] };
    const status = { ...lists, retrievedUpdates: condition, current: graph?.current, ...withdrawals };
    if (sameJson(status, this.#status)) return;
    this.#status = status;
    this.#options.onStatus(status);
  }
}
