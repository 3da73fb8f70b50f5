import type { ClusterVersion, HistoryEntry } from "../../api/cluster-version.ts";
import { sameJson } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { ReleaseStateStatus, StoredRelease } from "../../api/release-state.ts";
import type { SelectedRelease } from "../../desired/selection.ts";
import type { Manifest, Release } from "../../release/format/release.ts";
import { configRef } from "../../release/sources/config.ts";
import { allLocations } from "../../release/sources/locations.ts";
import { readStored, storedManifestFinder } from "../../release/store/read.ts";
import { earlierReleases } from "../../updates/earlier-releases.ts";
import { isSameRelease, type ReleaseName } from "../../updates/history.ts";
import { siteRepository } from "../../updates/uploads.ts";
import type { OperatorContext } from "../context.ts";
import { isForgotten } from "../forgotten.ts";
import { OnDemandWatches } from "../on-demand-watches.ts";
import type { NewProblem } from "../status/problems.ts";
import { AbandonedManifests, type AbandonedSearch } from "./abandoned-manifests.ts";
import { ReleaseCache } from "./cache.ts";
import { ConfigBackup } from "./config-backup.ts";
import { loadRelease } from "./load.ts";
import { acceptedRequest, type CachedReleases, type LoadedRelease, lookUp, type ReleaseRequest } from "./lookup.ts";
import { lostReleaseProblem } from "./lost.ts";
import { PullMemory } from "./pull-memory.ts";
import { ReleaseStore } from "./store.ts";
import { UploadCleanup } from "./upload-cleanup.ts";

export type ReleasesSnapshot = {
  cache: CachedReleases;
  /** The stored releases that can be read. */
  stored: readonly StoredRelease[];
  abandonedManifests: readonly (readonly Manifest[])[];
  problems: readonly NewProblem[];
  /** False until this process has checked the stored releases and the config, so that `problems` may be incomplete. */
  isChecked: boolean;
};

export type WantedReleases = {
  clusterVersion: ClusterVersion;
  load: readonly ReleaseRequest[];
  /** These stay in memory if they are loaded already. */
  keep: readonly ReleaseName[];
  /** The accepted release, if it is loaded. Its manifests may name the keys that must sign the next. */
  running: SelectedRelease | undefined;
  /** Set once the history is on record. `accepted` is undefined if that release cannot be loaded. */
  store: { accepted: LoadedRelease | undefined; isRolloutBusy: boolean } | undefined;
  abandoned: AbandonedSearch | undefined;
};

/** Loads and stores the releases that the reconciler wants, and watches what a failed or waiting one depends on. */
export class ReleaseResolver {
  readonly findStoredManifest: ReturnType<typeof storedManifestFinder>;
  readonly pulls = new PullMemory();
  readonly #context: OperatorContext;
  readonly #cache: ReleaseCache;
  readonly #store: ReleaseStore;
  readonly #uploads: UploadCleanup;
  readonly #config: ConfigBackup;
  readonly #abandoned: AbandonedManifests;
  readonly #watches: Record<"namespace" | "pullConfig" | "keys", OnDemandWatches>;
  readonly #unsubscribe: () => void;
  #clusterVersion: ClusterVersion | undefined;
  #running: SelectedRelease | undefined;
  /** The requests for releases that are yet to be accepted. */
  #requested: readonly ReleaseRequest[] = [];
  /** The requests that passed the signature check in this process. */
  #verified: readonly ReleaseRequest[] = [];

  /** `saved` is as the previous process left it. `asApplied` fills in the values that a release was applied with. */
  constructor(context: OperatorContext, saved: ReleaseStateStatus, asApplied: (release: Release) => Manifest[]) {
    const { client, inputs, log, options, ownRelease, enqueue } = context;
    const onChange = (): void => enqueue("now");
    this.#context = context;
    const load = (request: ReleaseRequest, signal: AbortSignal): Promise<LoadedRelease> => this.#load(request, signal);
    this.#cache = new ReleaseCache({ own: ownRelease, load, log, onChange });
    const { namespace } = options;
    const onSecrets = (): void => {
      this.#cache.retry();
      onChange();
    };
    this.#store = new ReleaseStore(saved.stored ?? [], {
      client,
      log,
      namespace,
      flags: options,
      onPacked: (release, packed) => this.#cache.setPacked(release, packed),
      onChange: onSecrets,
    });
    this.#uploads = new UploadCleanup({ client, log, namespace, onChange: onSecrets });
    this.#config = new ConfigBackup(context, saved.settings ?? []);
    const read = async (stored: StoredRelease): Promise<Release | undefined> => {
      const release = await readStored(this.#store, stored, options);
      return release && { ...release, manifests: asApplied(release) };
    };
    this.#abandoned = new AbandonedManifests({ log, onChange, read });
    this.findStoredManifest = storedManifestFinder(this.#store, () => this.#store.available, options, asApplied);
    const watching = { client, log, metadataOnly: true };
    this.#watches = {
      namespace: new OnDemandWatches(watching, (change) => change === "Modified" && this.#retryWrites()),
      pullConfig: new OnDemandWatches(watching, () => this.#cache.retry()),
      keys: new OnDemandWatches(watching, (change) => change === "Modified" && this.#verifyAgain()),
    };
    this.#unsubscribe = inputs.subscribe((object, previous) => this.#onInput(object, previous));
  }

  /** This class's part of ReleaseState's status. */
  get saved(): Pick<ReleaseStateStatus, "stored" | "settings"> {
    return { stored: this.#store.written, settings: this.#config.expected };
  }

  snapshot(history: readonly HistoryEntry[]): ReleasesSnapshot {
    const cache = this.#cache.snapshot();
    const { available, lost } = this.#store;
    const unobtainable = lost.filter((release) => lookUp(cache, acceptedRequest(release)).state === "Failed");
    return {
      cache,
      stored: available,
      abandonedManifests: this.#abandoned.found,
      problems: [...unobtainable.map((release) => lostReleaseProblem(release, history)), ...this.#problems()],
      isChecked: this.#store.isChecked && this.#config.isChecked && unobtainable.length === lost.length,
    };
  }

  /** Releases that are not wanted leave memory, and their pulls are cancelled. */
  retain(wanted: WantedReleases): void {
    const { clusterVersion, running, store, abandoned } = wanted;
    const history = clusterVersion.status.history ?? [];
    if (!this.#clusterVersion) this.#store.recoverFrom(history);
    // A load that was started for the previous spec has the previous signature stores.
    if (clusterVersion.metadata.generation !== this.#clusterVersion?.metadata.generation) this.#cache.resetPending();
    this.#clusterVersion = clusterVersion;
    this.#running = running ?? this.#running;
    this.#requested = wanted.load.filter(({ image }) => image !== history[0]?.image);
    this.#dropForgotten(history);
    const lost = this.#store.lost.map(acceptedRequest);
    this.#cache.retain([...wanted.load, ...lost], wanted.keep);
    const cache = this.#cache.snapshot();
    for (const result of lost.map((request) => lookUp(cache, request)))
      if (result.state === "Loaded") this.#store.restore(result.loaded);
    if (store) {
      this.#store.retain(store.accepted, history, store.isRolloutBusy);
      this.#config.retainSignatures(store.accepted?.verified, history);
    }
    if (this.#store.isChecked) this.#uploads.retain(clusterVersion, this.#store.intact);
    if (abandoned) this.#abandoned.retain(abandoned);
    this.#updateWatches(wanted, cache);
  }

  /** For a release that is requested, and whose images have been copied since it was pulled. */
  pullAgain(image: string): void {
    for (const request of this.#requested) if (request.image === image) this.#cache.evict(request);
    this.#context.enqueue("now");
  }

  /** The manifests of each stored release that the accepted one replaces. */
  async *readEarlier(): AsyncGenerator<Manifest[]> {
    const stored = await this.#store.list();
    const history = this.#clusterVersion?.status.history ?? [];
    const read = (one: StoredRelease) => readStored(this.#store, one, this.#context.options);
    yield* earlierReleases(history[0], { history, stored, read });
  }

  async stop(): Promise<void> {
    this.#unsubscribe();
    for (const watches of Object.values(this.#watches)) watches.stop();
    await Promise.all(
      [this.#cache, this.#abandoned, this.#store, this.#uploads, this.#config].map((part) => part.stop()),
    );
  }

  #problems(): NewProblem[] {
    return [...this.#store.problems, ...this.#config.problems];
  }

  async #load(request: ReleaseRequest, signal: AbortSignal): Promise<LoadedRelease> {
    const { options, client, inputs, log } = this.#context;
    const stored = await this.#store.list();
    const { spec, status } = this.#clusterVersion ?? {};
    const expectsKeys = (): boolean =>
      this.#config.isExpected(configRef(options.namespace)) ||
      status?.history?.some(({ verified }) => verified) === true;
    const cluster = {
      proxy: inputs.get("proxy"),
      stores: spec?.signatureStores,
      running: this.#running?.manifests ?? [],
    };
    const site = siteRepository(status?.history ?? [], [this.#running?.release ?? [], stored].flat());
    const parts = { store: this.#store, pulls: this.pulls };
    return loadRelease({ options, client, log, signal, stored, expectsKeys, site, ...parts, ...cluster }, request);
  }

  #onInput(object: KubeObject | undefined, previous: KubeObject | undefined): void {
    const subject = object ?? previous;
    if (object && isKind(object, kinds.clusterVersion) && object.metadata.generation !== previous?.metadata.generation)
      this.#cache.resetPending();
    if (subject && isKind(subject, kinds.proxy) && !sameJson(object?.["status"], previous?.["status"]))
      this.#cache.retry();
  }

  /** Drops what the `keelson.dev/forget` annotation names. The accepted release cannot be forgotten. */
  #dropForgotten([head]: readonly HistoryEntry[]): void {
    const { inputs, enqueue } = this.#context;
    const releases = this.#store.lost.filter((lost) => !isSameRelease(lost, head) && isForgotten(inputs, lost.version));
    for (const release of releases) this.#store.forget(release);
    if (this.#config.dropForgotten() || releases.length > 0) enqueue("now");
  }

  #updateWatches({ load, running }: WantedReleases, cache: CachedReleases): void {
    const { namespace, trustedKeys, registryConfig, registryCa } = this.#context.options;
    // A terminating namespace refuses writes until it is gone.
    const isUnwritable = this.#problems().some(({ reason }) => reason === "StoreNotWritable");
    this.#watches.namespace.retain(isUnwritable ? { objects: [{ ...kinds.namespace, name: namespace }] } : {});

    const isPullFailing = [...cache.requests.values()].some(
      (result) => result.state === "Failed" && result.failure.reason === "RetrievePayload",
    );
    const files = [...trustedKeys, registryConfig, registryCa].flatMap((path) => path || []);
    const objects = allLocations(namespace);
    this.#watches.pullConfig.retain(isPullFailing ? { objects, files } : {});

    this.#verified = load.filter((request) => {
      const result = lookUp(cache, request);
      return request.signature !== "Skip" && result.state === "Loaded" && result.loaded.verified;
    });
    // A verified release may wait for days, and its key may be removed meanwhile. Key files are also copied to the status.
    const isWaiting = this.#verified.some(({ image }) => image !== running?.release.image);
    this.#watches.keys.retain({ objects: isWaiting ? [configRef(namespace)] : [], files: trustedKeys });
  }

  #retryWrites(): void {
    this.#store.sync();
    this.#config.retry();
  }

  #verifyAgain(): void {
    for (const request of this.#verified) this.#cache.evict(request);
    this.#context.enqueue("now");
  }
}
