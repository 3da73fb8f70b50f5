import { unexpired } from "../api/expiry.ts";
import { groupOf, type KubeObject, type ObjectRef } from "../api/object.ts";
import { upstreamDeployment } from "../api/operator-refs.ts";
import type { Exemption, HelmComponent, KeptFields, KeptImage, ReleaseStateSpec, Retry } from "../api/release-state.ts";
import { restartName } from "../api/restarts.ts";
import { ignoredFields } from "../release/format/annotations.ts";
import type { Environment } from "../release/format/inject.ts";
import type { Manifest } from "../release/format/release.ts";
import type { Cluster } from "./cluster.ts";

/** The cluster's part of the desired state. It can change during a rollout without a new plan. */
export type Settings = {
  environment: Environment;
  exemptions: readonly Exemption[];
  pause: Pick<NonNullable<ReleaseStateSpec["pause"]>, "beforeRunLevel"> | undefined;
  /** The keys of workloads to keep scaled to zero. */
  scaleToZero: readonly string[];
  /** With `--takeover`, what adoption may restart or run again. Undefined if it needs no consent. */
  allowedRestarts: readonly string[] | undefined;
  retries: readonly Retry[];
  keptFields: readonly KeptFields[];
  keptImage?: KeptImage;
  /** Whether the update under way may destroy data. */
  dataLossWaived: boolean;
  /** Whether a request for an earlier release is open, and may yet be accepted. */
  mayGoBack?: boolean;
};

export const noSettings: Settings = {
  environment: {},
  exemptions: [],
  pause: undefined,
  scaleToZero: [],
  allowedRestarts: undefined,
  retries: [],
  keptFields: [],
  dataLossWaived: false,
};

export function activePause({ pause }: ReleaseStateSpec, now: number): ReleaseStateSpec["pause"] {
  return Date.parse(pause?.until ?? "") <= now ? undefined : pause;
}

export const keptFieldsIn = (fromHelm: readonly HelmComponent[]): KeptFields[] => fromHelm.flatMap(({ kept }) => kept);

export function settingsOf({ inputs, spec, status, flags }: Cluster, now: number): Settings {
  const pause = activePause(spec, now);
  // An object whose owner has been deleted would be garbage collected as soon as it was repaired.
  const { uid, deletionTimestamp } = inputs.clusterVersion?.metadata ?? {};
  // So that a new resourceVersion alone does not count as a change of settings.
  const withoutMetadata = (object: KubeObject | undefined): KubeObject | undefined =>
    object && { ...object, metadata: { name: object.metadata.name } };
  return {
    environment: {
      proxy: withoutMetadata(inputs.proxy),
      infrastructure: withoutMetadata(inputs.infrastructure),
      apiServer: withoutMetadata(inputs.apiServer),
      owner: flags.ownerReferences && uid && !deletionTimestamp ? { name: "version", uid } : undefined,
    },
    exemptions: unexpired(spec.exemptions, now),
    pause: pause && { beforeRunLevel: pause.beforeRunLevel },
    scaleToZero: flags.takeover ? [upstreamDeployment] : [],
    allowedRestarts: flags.takeover ? (spec.allowedRestarts ?? []) : undefined,
    retries: spec.retries ?? [],
    keptFields: keptFieldsIn(status.fromHelm ?? []),
    keptImage: status.keptImage,
    dataLossWaived: false,
  };
}

export function mayRestart({ allowedRestarts }: Settings, ref: ObjectRef): boolean {
  return allowedRestarts?.includes(restartName(ref)) ?? true;
}

/** Whether these are OpenShift's manifests, for which the operator needs `--takeover`. */
export function hasUpstreamOperator(manifests: readonly Manifest[]): boolean {
  return manifests.some(({ key }) => key === upstreamDeployment);
}

export function exemptionMatches({ group = "", kind, namespace, name }: Exemption, ref: ObjectRef): boolean {
  const isInNamespace = !ref.namespace || namespace === ref.namespace;
  return name === ref.name && kind === ref.kind && group === groupOf(ref) && isInNamespace;
}

export function exemptFields(exemptions: readonly Exemption[], ref: ObjectRef): string[] {
  return exemptions.filter((exemption) => exemptionMatches(exemption, ref)).flatMap(({ fields }) => fields);
}

/** The fields that an administrator, or the manifest itself, leaves to others. */
export function exemptOrIgnoredFields(exemptions: readonly Exemption[], { ref, annotations }: Manifest): string[] {
  return [...new Set([...exemptFields(exemptions, ref), ...ignoredFields(annotations)])];
}

export function isKept({ exemptions }: Settings, ref: ObjectRef): boolean {
  return exemptions.some((exemption) => exemption.keep === true && exemptionMatches(exemption, ref));
}
