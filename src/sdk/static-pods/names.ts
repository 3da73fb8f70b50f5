// Names that the controllers and the commands on the nodes share. All but the `keelson.dev` ones are upstream's.

export const defaultResourceDir = "/etc/kubernetes/static-pod-resources";
export const defaultManifestDir = "/etc/kubernetes/manifests";
export const podKey = "pod.yaml";

const fallback = "startup-monitor.static-pods.openshift.io/fallback";

export const annotations = {
  revisionReady: "operator.openshift.io/revision-ready",
  fallbackFor: `${fallback}-for-revision`,
  fallbackReason: `${fallback}-reason`,
  fallbackMessage: `${fallback}-message`,
  /** On a static pod: how many tries of its revision came before it. It tells a retry from the pod that it replaces. */
  attempt: "keelson.dev/install-attempt",
  /** On a pod that runs a command: the machine that it was made for, since node names are reused. */
  nodeUid: "keelson.dev/node-uid",
  /** On the same: the image that it was given, which admission may have rewritten in its spec. */
  operatorImage: "keelson.dev/operator-image",
  /** On a cert syncer: the resource versions that it was made for. */
  certVersions: "keelson.dev/cert-versions",
} as const;

export const instanceLabel = "operator.openshift.io/controller-instance-name";

/** The ConfigMap that holds the pod, which also names the manifest and the revision folders. */
export function podConfigMapName(name: string): string {
  return `${name}-pod`;
}

export function monitorManifestName(name: string): string {
  return `${name}-startup-monitor-pod.yaml`;
}

/** The name of a copy, or of a folder, at a revision. */
export function atRevision(name: string, revision: number): string {
  return `${name}-${revision}`;
}

/** The inverse of `atRevision`; `undefined` for any other name. */
export function revisionIn(name: string, candidate: string): number | undefined {
  return candidate.startsWith(`${name}-`) ? parseCount(candidate.slice(name.length + 1)) : undefined;
}

/** A whole number in its one plain spelling, small enough for the status fields. */
export function parseCount(text: string | undefined): number | undefined {
  return /^(0|[1-9]\d{0,8})$/.test(text ?? "") ? Number(text) : undefined;
}

export const revisionStatusPrefix = "revision-status";

export function installerName(revision: number, attempt: number, nodeName: string): string {
  return `installer-${revision}${attempt > 0 ? `-retry-${attempt}` : ""}-${nodeName}`;
}

export function parseInstallerName(name: string, nodeName: string): { revision: number; attempt: number } | undefined {
  if (!name.endsWith(`-${nodeName}`)) return undefined;
  const match = /^installer-(\d+)(?:-retry-(\d+))?$/.exec(name.slice(0, -nodeName.length - 1));
  return match ? { revision: Number(match[1]), attempt: Number(match[2] ?? 0) } : undefined;
}

/** How a command ends when it meets an error, as opposed to a signal. */
export const failureExitCode = 1;

export const nodeCommands = ["installer", "prune", "cert-syncer", "startup-monitor"] as const;
export type NodeCommand = (typeof nodeCommands)[number];
