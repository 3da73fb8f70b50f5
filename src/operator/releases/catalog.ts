import type { ClusterVersion, HistoryEntry } from "../../api/cluster-version.ts";
import { sameJson } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { RolloutReport, StoredRelease } from "../../api/release-state.ts";
import { resolveCapabilities } from "../../release/capabilities.ts";
import type { Manifest, Release } from "../../release/release.ts";
import { selectManifests } from "../../release/select.ts";
import type { EarlierRelease } from "../../rollout/memory.ts";
import { isCompleted, modeOf } from "../../updates/history.ts";
import type { DirectorParts } from "../director.ts";
import { Lookouts } from "../lookouts.ts";
import { featuresFor, type Selected, Selector } from "../selection.ts";
import { configRef } from "../sources/config.ts";
import { everyPlace } from "../sources/places.ts";
import { earlierEntries, isSameRelease, Keeper } from "./keeper.ts";
import { type Availability, type Held, Library, type Wanted } from "./library.ts";
import { obtain } from "./obtain.ts";

/** The releases that the leader works with, and the part of each that this cluster gets. A round opens and closes it. */
export class Catalog {
  readonly keeper: Keeper;
  readonly #parts: DirectorParts;
  readonly #library: Library;
  readonly #lookouts: Lookouts;
  readonly #keyLookouts: Lookouts;
  /** A request that has passed the signature check, and is not accepted yet. */
  #verified: Wanted | undefined;
  readonly #selector = new Selector();
  #selected: Selected | undefined;
  #clusterVersion: ClusterVersion | undefined;
  #proxy: KubeObject | undefined;
  /** When it is deleted, its last state holds until it is back. */
  #featureGate: KubeObject | undefined;

  constructor(parts: DirectorParts, stored: StoredRelease[]) {
    const { client, log, options, own, wake } = parts;
    this.#parts = parts;
    this.keeper = new Keeper({ client, log, namespace: options.namespace, onChange: () => wake("now") }, stored);
    const fetch = (wanted: Wanted, signal: AbortSignal): Promise<Held> => {
      const { store, stored } = this.keeper;
      const cluster = { proxy: this.#proxy, stores: this.#clusterVersion?.spec.signatureStores };
      const running = this.#selected?.manifests ?? [];
      return obtain({ options, client, log, store, stored, running, ...cluster }, wanted, signal);
    };
    this.#library = new Library(own, fetch, log, () => wake("now"));
    this.#lookouts = new Lookouts(client, log, () => this.#library.retry());
    this.#keyLookouts = new Lookouts(client, log, (isEdit) => {
      if (!isEdit) return;
      if (this.#verified) this.#library.forget(this.#verified);
      wake("now");
    });
  }

  open(clusterVersion: ClusterVersion): void {
    const { inputs } = this.#parts;
    const proxy = inputs.get("proxy");
    if (clusterVersion.metadata.generation !== this.#clusterVersion?.metadata.generation) this.#library.askAfresh();
    if (!sameJson(proxy?.["status"], this.#proxy?.["status"])) this.#library.retry();
    this.#clusterVersion = clusterVersion;
    this.#proxy = proxy;
    this.#verified = undefined;
    this.#featureGate = inputs.get("featureGate") ?? this.#featureGate;
  }

  get(wanted: Wanted): Availability {
    const availability = this.#library.get(wanted);
    if (wanted.standing !== "Accepted" && availability.held?.verified) this.#verified = wanted;
    return availability;
  }

  isLoaded(entry: HistoryEntry): boolean {
    return this.#library.peek(entry) !== undefined;
  }

  /** The manifests that the cluster would get of a release that it has not accepted. */
  manifestsOf(release: Release, history: readonly HistoryEntry[], previouslyEnabled: string[]): Manifest[] {
    const features = featuresFor(this.#featureGate, [release, ...history]);
    const { enabled } = resolveCapabilities({
      release,
      features,
      spec: this.#clusterVersion?.spec.capabilities,
      previouslyEnabled,
      alwaysEnabled: this.#parts.options.alwaysEnabledCapabilities,
      previousManifests: this.#selected?.release.manifests,
    });
    return selectManifests(release, { ...features, capabilities: new Set(enabled) });
  }

  /** Undefined while the release before, which may overrule a disabled capability, is being read. */
  select({ release }: Held, history: HistoryEntry[], previouslyEnabled: string[]): Selected | undefined {
    const [before] = modeOf(history) === "Updating" ? earlierEntries(history) : [];
    const selected = this.#selector.select({
      release,
      features: featuresFor(this.#featureGate, history),
      spec: this.#clusterVersion?.spec.capabilities,
      previouslyEnabled,
      alwaysEnabled: this.#parts.options.alwaysEnabledCapabilities,
      previous: before && this.#library.peek(before)?.release,
    });
    this.#selected = selected;
    if (!before || !selected.omitsCapabilities) return selected;
    const { held, failure } = this.#accepted(before);
    return held || failure ? selected : undefined;
  }

  /** Earlier releases are read only once an update has to wait, since one that does not is over before they could help. */
  earlier({ features, capabilities }: Selected, history: HistoryEntry[], report?: RolloutReport): EarlierRelease[] {
    const waits = report?.mode === "Updating" && (report.verdicts.length > 0 || report.paused);
    const selection = { ...features, capabilities: new Set(capabilities.enabled) };
    return (modeOf(history) === "Updating" ? earlierEntries(history) : []).flatMap((entry, index) => {
      const stored = this.keeper.stored.some((one) => isSameRelease(one, entry));
      const held = waits && stored ? this.#accepted(entry).held : this.#library.peek(entry);
      return held
        ? [{ manifests: selectManifests(held.release, selection), complete: isCompleted(entry), overlaid: index > 0 }]
        : [];
    });
  }

  /** Lets go of what this round did not ask for. While a release cannot be had, watches for whatever may change that. */
  close(accepted: Held | undefined): void {
    const { namespace, trustedKeys, registryConfig, registryCa } = this.#parts.options;
    this.#library.sweep();
    if (this.#library.isFailing) {
      for (const place of everyPlace(namespace, this.#clusterVersion?.spec.signatureStores))
        this.#lookouts.objects(place, { metadataOnly: true });
      for (const path of [...trustedKeys, registryConfig, registryCa]) if (path) this.#lookouts.file(path);
    }
    this.#lookouts.sweep();
    // A release may wait for days, and its key be withdrawn meanwhile.
    if (this.#verified && this.#library.get(this.#verified).held !== accepted)
      this.#keyLookouts.objects(configRef(namespace), { metadataOnly: true });
    // These are also in the status.
    for (const path of trustedKeys) this.#keyLookouts.file(path);
    this.#keyLookouts.sweep();
  }

  async stop(): Promise<void> {
    this.#lookouts.stop();
    this.#keyLookouts.stop();
    await Promise.all([this.#library.stop(), this.keeper.stop()]);
  }

  #accepted({ image, version }: HistoryEntry): Availability {
    return this.#library.get({ image, version, standing: "Accepted" });
  }
}
