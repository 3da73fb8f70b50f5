import { isDeepStrictEqual } from "node:util";
import { canonicalJson } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";
import type { Definition, Definitions } from "../kube/definitions.ts";
import type { Discovery } from "../kube/discovery.ts";
import { isInjected } from "../release/inject.ts";
import type { Manifest } from "../release/release.ts";
import { type Content, contentOf, type Surroundings } from "./content/content.ts";
import { type Drift, driftOf, foreignDrift, outdated } from "./content/drift.ts";
import { contentEntries } from "./content/managers.ts";
import { clusterVersionOwners, hasUnwantedOwner } from "./content/owner.ts";
import { shortHash, stampOf } from "./content/stamp.ts";
import { exemptOrIgnoredFields, type Settings } from "./settings.ts";

type Finding = { live: KubeObject; inputs: unknown[]; drift: Drift | undefined };

/** Most events are of a status, and reading a large manifest again for each would be most of an install's work. */
function differsInStatusAtMost(a: KubeObject, b: KubeObject): boolean {
  const content = (object: KubeObject): unknown[] => [
    object.metadata.annotations,
    object.metadata.ownerReferences,
    contentEntries(object),
    object["spec"] ?? object["webhooks"],
  ];
  return a === b || isDeepStrictEqual(content(a), content(b));
}

/** Renders manifests for this cluster, and compares objects with them. Each state of an object is compared once. */
export class Inspector {
  settings: Settings;
  readonly #discovery: Discovery;
  readonly #definitions: Pick<Definitions, "of">;
  readonly #findings = new WeakMap<Manifest, Finding>();
  readonly #intact = new WeakMap<Manifest, string>();

  constructor(discovery: Discovery, definitions: Pick<Definitions, "of">, settings: Settings) {
    this.#discovery = discovery;
    this.#definitions = definitions;
    this.settings = settings;
  }

  definitionOf({ ref }: Manifest): Definition | undefined {
    const resource = this.#discovery.lookup(ref);
    return resource && this.#definitions.of(resource);
  }

  /** `alsoExempt` are fields that are about to be exempted. */
  contentOf(manifest: Manifest, autoscaled: boolean, alsoExempt: readonly string[] = []): Content {
    const surroundings = this.#surroundings(manifest, autoscaled);
    return contentOf(manifest, { ...surroundings, exempt: [...surroundings.exempt, ...alsoExempt] });
  }

  /** The whole object shows that what its metadata makes look like drift is others' to decide. That holds until it changes. */
  noteIntact(manifest: Manifest, live: KubeObject): void {
    this.#intact.set(manifest, this.#stateOf(manifest, live));
  }

  driftOf(manifest: Manifest, live: KubeObject, autoscaled: boolean, foreignOnly = false): Drift | undefined {
    if (manifest.createOnly) {
      const isOwned = clusterVersionOwners(live).length > 0 && !foreignOnly;
      return isOwned && hasUnwantedOwner(this.contentOf(manifest, autoscaled).body, live) ? outdated : undefined;
    }
    const drift = this.#compare(manifest, live, autoscaled, foreignOnly);
    return drift && this.#intact.get(manifest) === this.#stateOf(manifest, live) ? undefined : drift;
  }

  #stateOf(manifest: Manifest, live: KubeObject): string {
    const { uid, generation, resourceVersion } = live.metadata;
    const state = [uid, generation ?? resourceVersion, stampOf(live), contentEntries(live), clusterVersionOwners(live)];
    return shortHash(canonicalJson([state, this.#surroundings(manifest, false)]));
  }

  #compare(manifest: Manifest, live: KubeObject, autoscaled: boolean, foreignOnly: boolean): Drift | undefined {
    const surroundings = this.#surroundings(manifest, autoscaled);
    const { environment, exempt, schema, parked } = surroundings;
    const injected = isInjected(manifest) ? environment : environment.owner?.uid;
    const inputs = [autoscaled, foreignOnly, injected, exempt.join(), schema, parked];
    const known = this.#findings.get(manifest);
    const holds =
      known?.inputs.every((input, index) => input === inputs[index]) && differsInStatusAtMost(known.live, live);
    const drift = holds
      ? known?.drift
      : (foreignOnly ? foreignDrift : driftOf)(contentOf(manifest, surroundings), live);
    this.#findings.set(manifest, { live, inputs, drift });
    return drift;
  }

  #surroundings(manifest: Manifest, autoscaled: boolean): Surroundings {
    const { environment, exemptions, parked } = this.settings;
    return {
      environment,
      autoscaled,
      schema: this.definitionOf(manifest)?.generation,
      exempt: exemptOrIgnoredFields(exemptions, manifest),
      parked: parked.includes(manifest.key),
    };
  }
}
