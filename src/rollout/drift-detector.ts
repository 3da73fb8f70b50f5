import { shortHash } from "../api/hash.ts";
import { canonicalJson, sameJson } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";
import { type DesiredObject, contentHash, desiredObjectOf, type ObjectInputs } from "../desired/object.ts";
import { exemptOrIgnoredFields, type Settings } from "../desired/settings.ts";
import { holdsOtherManifest, stampOf } from "../desired/stamp.ts";
import type { KubeClient } from "../kube/client.ts";
import type { CrdState, CrdWatch } from "../kube/crd-watch.ts";
import type { Discovery } from "../kube/discovery.ts";
import { isInjected } from "../release/format/inject.ts";
import { type Manifest, outlined } from "../release/format/release.ts";
import { type Drift, driftOf, driftByOthers, outdatedDrift } from "./apply/fields/drift.ts";
import { trimForCache, isWatchedWhole } from "./apply/fields/trim.ts";
import { nonStatusEntries, wasCreatedByKeelson } from "./apply/fields/managers.ts";
import { clusterVersionOwners, hasUnwantedOwner } from "./apply/fields/owner-references.ts";
import { valueDriftOf } from "./apply/fields/value-drift.ts";
import { suspectedDrift, type Mismatch } from "./apply/fields/mismatches.ts";
import type { DriftQuery, DriftResult } from "./decide/input.ts";
import type { ComparisonResults } from "./state/comparison-results.ts";

/** `drift` is what the managed fields show. `mismatchHash` covers what only the server can judge, and is empty if there is nothing. */
type Finding = { live: KubeObject; cacheKey: unknown[]; drift: Drift | undefined; mismatchHash: string };

/** Most events change only the status. Parsing a large manifest again for each would be most of an install's work. */
function isSameButForStatus(a: KubeObject, b: KubeObject): boolean {
  const content = (object: KubeObject): unknown => ({
    ...object,
    status: undefined,
    metadata: { ...object.metadata, resourceVersion: undefined },
  });
  return a === b || sameJson(content(a), content(b));
}

/** Whether all but the metadata is as Keelson created it. The generation of a PriorityClass never rises. */
function isAsCreated(live: KubeObject): boolean {
  return live.metadata.generation === 1 && live.kind !== "PriorityClass" && wasCreatedByKeelson(live, "Apply");
}

/** What a finding depends on, besides the manifest and the object. */
function cacheKeyOf(manifest: Manifest, inputs: ObjectInputs, foreignOnly: boolean): unknown[] {
  const { autoscaled, environment, exempt, crdGeneration, scaleToZero, kept, keptImage } = inputs;
  const injected = isInjected(manifest) ? environment : environment.owner?.uid;
  return [
    autoscaled,
    foreignOnly,
    injected,
    exempt.join(),
    crdGeneration,
    scaleToZero,
    kept?.digest,
    keptImage?.running,
  ];
}

/** Renders manifests for this cluster, and compares objects with them. Each state of an object is compared once. */
export class DriftDetector {
  readonly #discovery: Discovery;
  readonly #crds: Pick<CrdWatch, "of">;
  readonly #settings: () => Settings;
  /** By key, so that a result outlasts an update that leaves the object alone. */
  readonly #results: ComparisonResults;
  readonly #findings = new WeakMap<Manifest, Finding>();
  /** For each result of `render`. */
  readonly #cacheKeys = new WeakMap<DesiredObject, unknown[]>();
  readonly #intact = new WeakMap<Manifest, string>();

  constructor(discovery: Discovery, crds: Pick<CrdWatch, "of">, settings: () => Settings, results: ComparisonResults) {
    this.#discovery = discovery;
    this.#crds = crds;
    this.#settings = settings;
    this.#results = results;
  }

  definitionOf({ ref }: Manifest): CrdState | undefined {
    const resource = this.#discovery.lookup(ref);
    return resource && this.#crds.of(resource);
  }

  /** `alsoExempt` are fields that are about to be exempted. */
  render(manifest: Manifest, autoscaled: boolean, alsoExempt: readonly string[] = []): DesiredObject {
    const own = this.#inputsFor(manifest, autoscaled);
    const inputs = { ...own, exempt: [...own.exempt, ...alsoExempt] };
    const desired = desiredObjectOf(manifest, inputs);
    this.#cacheKeys.set(desired, cacheKeyOf(manifest, inputs, false));
    return desired;
  }

  /** Compares an object as a watch has it, with no request. A mismatch that needs no dry run is recorded as compared. */
  detect(query: DriftQuery, autoscaled: boolean): DriftResult {
    const { manifest, live, foreignOnly } = query;
    if (manifest.createOnly) {
      const isOwned = !foreignOnly && clusterVersionOwners(live).length > 0;
      const isOutdated = isOwned && hasUnwantedOwner(this.render(manifest, autoscaled).body, live);
      return { drift: isOutdated ? outdatedDrift : undefined, needsComparison: false };
    }
    const { drift, mismatchHash } = this.#find(query, autoscaled);
    const result = mismatchHash ? this.#results.get(manifest.key) : undefined;
    const isCompared = result?.mismatchHash === mismatchHash;
    const needsComparison = mismatchHash !== "" && !isCompared;
    if (drift && this.#intact.get(manifest) !== this.#stateOf(manifest, live)) return { drift, needsComparison };
    return { drift: isCompared ? result.drift : undefined, needsComparison };
  }

  /** Finds, with dry runs, the drift that only values show. */
  detectByValue(client: KubeClient, key: string, desired: DesiredObject, live: KubeObject): Promise<Drift | undefined> {
    return valueDriftOf({ client, desired, live }, this.#results.isNeverCompared(key));
  }

  /** Records that what looked like drift in the metadata is, in the whole object, in delegated fields. Holds until the object changes. */
  recordIntact(manifest: Manifest, live: KubeObject): void {
    this.#intact.set(manifest, this.#stateOf(manifest, live));
  }

  /** Records the result of a comparison, or the response to a write. Holds while the same values mismatch. */
  recordCompared(manifest: Manifest, desired: DesiredObject, object: KubeObject, drift?: Drift): void {
    const live = trimForCache(object);
    const mismatchHash = this.#hash(manifest, desired, live, suspectedDrift(desired, live));
    this.#results.set(manifest.key, { mismatchHash, drift }, isWatchedWhole(live));
    // The step is about to be decided on this same state.
    const cacheKey = this.#cacheKeys.get(desired);
    if (cacheKey && !holdsOtherManifest(live, desired.stamp.digest))
      this.#findings.set(manifest, { live, cacheKey, drift: driftOf(desired, live), mismatchHash });
  }

  #stateOf(manifest: Manifest, live: KubeObject): string {
    const { uid, generation, resourceVersion } = live.metadata;
    const version = generation ?? resourceVersion;
    const state = [uid, version, stampOf(live), nonStatusEntries(live), clusterVersionOwners(live)];
    return shortHash(canonicalJson([state, this.#inputsFor(manifest, false)]));
  }

  #find({ manifest, live, foreignOnly }: DriftQuery, autoscaled: boolean): Finding {
    const inputs = this.#inputsFor(manifest, autoscaled);
    const cacheKey = cacheKeyOf(manifest, inputs, foreignOnly);
    const cached = this.#findings.get(manifest);
    if (cached?.cacheKey.every((part, index) => part === cacheKey[index]) && isSameButForStatus(cached.live, live)) {
      cached.live = live;
      return cached;
    }
    // Only the metadata of a CRD is watched, and there its versions are one field. A body that is injected is hashed whole.
    const desired = desiredObjectOf(live["spec"] || isInjected(manifest) ? manifest : outlined(manifest), inputs);
    const drift = (foreignOnly ? driftByOthers : driftOf)(desired, live);
    const isComparable = !foreignOnly && !holdsOtherManifest(live, desired.stamp.digest);
    const mismatchHash = isComparable ? this.#compareValues(manifest, desired, live) : "";
    const finding = { live, cacheKey, drift, mismatchHash };
    this.#findings.set(manifest, finding);
    return finding;
  }

  /** Returns the hash of the mismatches, and records them as no drift if only admission can have caused them. */
  #compareValues(manifest: Manifest, desired: DesiredObject, live: KubeObject): string {
    const mismatches = suspectedDrift(desired, live);
    const mismatchHash = this.#hash(manifest, desired, live, mismatches);
    // A changed value that is not on record may come from someone who recreated the object under our manager's name.
    const isAdmitted = ({ path, isAdded }: Mismatch): boolean =>
      path[0] !== "metadata" && (isAdded === true || this.#results.isNeverCompared(manifest.key));
    if (!mismatchHash || (isAsCreated(live) && mismatches.every(isAdmitted)))
      this.#results.set(manifest.key, { mismatchHash, drift: undefined }, isWatchedWhole(live));
    return mismatchHash;
  }

  /** This hash is saved. Where the watch shows only metadata, each generation counts as a mismatch. */
  #hash(manifest: Manifest, desired: DesiredObject, live: KubeObject, mismatches: Mismatch[]): string {
    const { stamp, crdGeneration } = desired;
    const { uid, generation } = live.metadata;
    const unread = !isWatchedWhole(live) && [generation, exemptOrIgnoredFields(this.#settings().exemptions, manifest)];
    if (!unread && mismatches.length === 0) return "";
    return contentHash(manifest, canonicalJson([uid, stamp, crdGeneration, unread, mismatches]));
  }

  #inputsFor(manifest: Manifest, autoscaled: boolean): ObjectInputs {
    const { environment, exemptions, scaleToZero, keptFields, keptImage } = this.#settings();
    return {
      environment,
      autoscaled,
      crdGeneration: this.definitionOf(manifest)?.generation,
      exempt: exemptOrIgnoredFields(exemptions, manifest),
      scaleToZero: scaleToZero.includes(manifest.key),
      kept: keptFields.find(({ object }) => object === manifest.key),
      keptImage: keptImage?.object === manifest.key ? keptImage : undefined,
    };
  }
}
