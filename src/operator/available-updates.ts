import { readFile } from "node:fs/promises";
import type { ClusterVersion } from "../api/cluster-version.ts";
import { sameJson } from "../api/json.ts";
import type { SelectedRelease } from "../desired/selection.ts";
import { hasUpstreamOperator } from "../desired/settings.ts";
import { sleep } from "../kube/backoff.ts";
import { ownArchitecture } from "../release/architecture.ts";
import { configRef } from "../release/sources/config.ts";
import { caBundleRefs, networkOf } from "../release/sources/locations.ts";
import type { ClusterState } from "../updates/cluster-state.ts";
import { noChannel } from "../updates/no-channel.ts";
import type { UpdateService, UpdateStatus } from "../updates/service.ts";
import type { UpgradeableCondition } from "../updates/upgradeable.ts";
import type { OperatorContext } from "./context.ts";
import { OnDemandWatches } from "./on-demand-watches.ts";
import { prometheusService, prometheusTarget } from "./prometheus-target.ts";
import type { PullMemory } from "./releases/pull-memory.ts";

/** What the list of available updates depends on. */
export type UpdateQuery = {
  /** With its spec as it was written, since that may request a version which is not listed yet. */
  clusterVersion: ClusterVersion;
  architecture: string | undefined;
  openshift: boolean;
  acceptRisks: boolean | undefined;
  upgradeable: UpgradeableCondition | undefined;
};

/** `status` is the latest answer to `query`. Both are undefined while no channel is set. */
export type UpdatesSnapshot = { query: UpdateQuery | undefined; status: UpdateStatus | undefined };

const maxCaWaitMs = 2_000;

const withoutChannel: UpdateStatus = {
  retrievedUpdates: { type: "RetrievedUpdates", status: "False", ...noChannel },
  availableUpdates: null,
};

export function updateQueryOf(
  cluster: ClusterState,
  selected: SelectedRelease | undefined,
  upgradeable: UpgradeableCondition | undefined,
): UpdateQuery {
  const { metadata, status } = cluster.clusterVersion;
  // A cluster whose release cannot be loaded needs updates most, so the status stands in for the release.
  const { version = "", image = "", architecture } = selected?.release ?? status.desired ?? {};
  // The lists in the status are those of the previous release.
  const isNew = status.desired?.image !== image || status.desired.version !== version;
  return {
    clusterVersion: {
      metadata,
      spec: cluster.rawSpec,
      status: isNew ? { desired: { version, image }, history: status.history } : status,
    },
    architecture,
    openshift: cluster.inputs.infrastructure !== undefined && hasUpstreamOperator(selected?.manifests ?? []),
    acceptRisks: selected?.features.featureGates.has("ClusterUpdateAcceptRisks"),
    upgradeable,
  };
}

/** `Outdated` until `setQuery` has been given this query. */
export function updatesFor(query: UpdateQuery, known: UpdatesSnapshot): UpdateStatus | "Outdated" | undefined {
  if (!query.clusterVersion.spec.channel) return withoutChannel;
  return known.query && sameJson(keyOf(known.query), keyOf(query)) ? known.status : "Outdated";
}

/** The cluster, with the withdrawals and phase-ins that were last seen. */
export function withLastGraph(cluster: ClusterState, { status }: UpdatesSnapshot): ClusterState {
  const known = status?.withdrawn ? status : cluster.status;
  const kept = <T>(list: T[] | undefined): T[] | undefined =>
    cluster.rawSpec.channel && list?.length ? list : undefined;
  return {
    ...cluster,
    status: { ...cluster.status, withdrawn: kept(known.withdrawn), phaseIns: kept(known.phaseIns) },
  };
}

/** True until the graph has been asked, with or without success, since the current request was made. */
export function awaitsGraph({ rawSpec }: ClusterState, { query, status }: UpdatesSnapshot): boolean {
  return Boolean(rawSpec.channel) && (!sameJson(query?.clusterVersion.spec, rawSpec) || status?.isAsking === true);
}

function keyOf({ clusterVersion: { spec, status }, ...rest }: UpdateQuery): unknown[] {
  return [spec, status.desired?.version, status.desired?.image, rest];
}

/** Runs the update service's client while a channel is set. Until then, its code is not loaded and nothing is watched. */
export class AvailableUpdates {
  readonly #context: OperatorContext;
  readonly #pulls: PullMemory;
  readonly #watches: OnDemandWatches;
  #service: UpdateService | undefined;
  #query: UpdateQuery | undefined;
  #status: UpdateStatus | undefined;
  #registryCa: string | undefined;
  #isStopped = false;

  constructor(context: OperatorContext, pulls: PullMemory) {
    this.#context = context;
    this.#pulls = pulls;
    this.#watches = new OnDemandWatches(context, () => context.enqueue("now"));
  }

  /** When the update service gave the answer that is in use. */
  get retrievedAt(): number | undefined {
    return this.#service?.retrievedAt;
  }

  snapshot(): UpdatesSnapshot {
    return { query: this.#query, status: this.#status };
  }

  async setQuery(query: UpdateQuery): Promise<void> {
    if (!query.clusterVersion.spec.channel) return this.#stopService();
    const { options, inputs } = this.#context;
    const config = configRef(options.namespace);
    const prometheus = prometheusService(options, query.openshift);
    this.#watches.retain({ objects: [...caBundleRefs, config, ...(prometheus ? [prometheus] : [])] });
    this.#service ??= await this.#start();
    if (this.#isStopped) return this.#stopService();
    const objects = { caBundles: caBundleRefs.map((ref) => this.#watches.get(ref)), config: this.#watches.get(config) };
    this.#query = query;
    this.#service.observe({
      ...query,
      architecture: query.architecture ?? options.arch ?? ownArchitecture(),
      updateService: options.updateService,
      hypershift: options.hypershift,
      network: networkOf({ ...objects, proxy: inputs.get("proxy") }, this.#registryCa),
      prometheus: prometheusTarget(options, query.openshift, prometheus && this.#watches.get(prometheus)),
    });
  }

  stop(): Promise<void> {
    this.#isStopped = true;
    return this.#stopService();
  }

  async #stopService(): Promise<void> {
    const service = this.#service;
    this.#service = this.#query = this.#status = undefined;
    this.#watches.stop();
    await service?.stop();
  }

  async #start(): Promise<UpdateService> {
    const { options, log, enqueue } = this.#context;
    const { UpdateService } = await import("../updates/service.ts");
    this.#registryCa = options.registryCa && (await readFile(options.registryCa, "utf8"));
    // A first request without the cluster's CAs would fail, and the failure would be reported.
    await Promise.race([this.#watches.listed(), sleep(maxCaWaitMs)]);
    const onStatus = (status: UpdateStatus): void => {
      this.#status = status;
      enqueue("now");
    };
    return new UpdateService({ log, onStatus, registry: () => this.#pulls.readOptions(this.#context) });
  }
}
