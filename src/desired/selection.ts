import { objectsAt } from "../api/json.ts";
import { capabilitiesOf } from "../release/format/annotations.ts";
import { type Capabilities, resolveCapabilities } from "../release/format/capabilities.ts";
import type { Manifest, Release } from "../release/format/release.ts";
import { type Features, featureSelection, selectManifests } from "../release/format/select.ts";
import { versionHash } from "../release/format/version-hash.ts";
import { type Cluster, enabledCapabilities } from "./cluster.ts";

/** The part of a release that this cluster gets. */
export type SelectedRelease = {
  release: Release;
  features: Features;
  capabilities: Capabilities;
  manifests: Manifest[];
  versionHash: string;
  /** Whether a disabled capability excludes a manifest. If so, the selection depends on the previous release too. */
  omitsCapabilities: boolean;
  /** Set once `manifests` have a cluster's values, which it identifies. Those of `release` never have them. */
  valuesId?: string;
};

const selections = new WeakMap<Release, Map<string, SelectedRelease>>();

/**
 * Selects by the cluster's feature gates and capabilities. In an update, an object of `previous` stays selected even if
 * `release` puts it under a disabled capability. The same outcome is the same object, so callers compare by identity.
 */
export function selectRelease(cluster: Cluster, release: Release, previous: Release | undefined): SelectedRelease {
  const features = featuresFor(cluster, release);
  const capabilities = resolveCapabilities({
    release,
    features,
    spec: cluster.clusterVersion.spec.capabilities,
    previouslyEnabled: enabledCapabilities(cluster),
    alwaysEnabled: cluster.flags.alwaysEnabledCapabilities,
    previousManifests: previous?.manifests,
  });
  const key = JSON.stringify([features.featureSet, [...features.featureGates].toSorted(), capabilities]);
  const known = selections.get(release) ?? new Map<string, SelectedRelease>();
  const selected = known.get(key) ?? select(release, features, capabilities);
  selections.set(release, known.set(key, selected));
  return selected;
}

/** The manifests of another release, under the same feature gates and capabilities. */
export function selectLike({ features, capabilities }: SelectedRelease, other: Release): Manifest[] {
  return selectManifests(other, { ...features, capabilities: new Set(capabilities.enabled) });
}

/** A version's feature gates are published during the update to it. Until then, those of the previous version apply. */
function featuresFor({ inputs: { featureGate }, clusterVersion }: Cluster, release: Release): Features {
  const published = objectsAt(featureGate, "status", "featureGates").map(({ version }) => version);
  const newestFirst = [release, ...(clusterVersion.status.history ?? [])];
  return featureSelection(featureGate, newestFirst.find(({ version }) => published.includes(version))?.version ?? "");
}

function select(release: Release, features: Features, capabilities: Capabilities): SelectedRelease {
  const enabled = new Set(capabilities.enabled);
  return {
    release,
    features,
    capabilities,
    manifests: selectManifests(release, { ...features, capabilities: enabled }),
    versionHash: versionHash(release, features),
    omitsCapabilities: release.manifests.some(({ annotations }) =>
      capabilitiesOf(annotations).some((name) => !enabled.has(name) && capabilities.known.includes(name)),
    ),
  };
}
