import { timestamp } from "../../../src/api/conditions.ts";
import { kinds } from "../../../src/api/kinds.ts";
import { diagnose } from "../../../src/explain/diagnose.ts";
import { stateToExplain } from "../../../src/explain/state.ts";
import { overviewOf } from "../../../src/explain/overview/overview.ts";

export const now = Date.parse("2026-03-01T12:00:00Z");
export const ago = (minutes: number) => timestamp(now - minutes * 60_000);

/** Clears the screen, sets the title, turns the text round, starts a line of its own, and is markup. */
export const hostile =
  '\u001b[2J\u001b]0;owned\u0007\u202e\r\nAll is well <img src=x onerror="window.owned=1"><script>window.owned=1</script>';
// oxlint-disable-next-line no-control-regex
export const controlCharacter = /[\u0000-\u0009\u000b-\u001f\u007f-\u009f\u202e]/;

export const condition = (type: string, status: string, message?: string, minutes = 10) => ({
  type,
  status,
  ...(message && { message }),
  lastTransitionTime: ago(minutes),
});

export function operator(name: string, version: string | undefined, changes: any[] = [], namespace?: string) {
  const usual = [condition("Available", "True"), condition("Progressing", "False"), condition("Degraded", "False")];
  const conditions = usual.map((one) => changes.find(({ type }) => type === one.type) ?? one);
  const relatedObjects = namespace ? [{ group: "", resource: "namespaces", name: namespace }] : [];
  const status = version
    ? { versions: [{ name: "operator", version }], conditions, relatedObjects }
    : { relatedObjects };
  return { ...kinds.clusterOperator, metadata: { name, creationTimestamp: ago(500) }, spec: {}, status };
}

export const entry = (version: string, started: number, completed?: number) => ({
  state: completed === undefined ? "Partial" : "Completed",
  version,
  image: `registry.example/release:${version}`,
  verified: true,
  startedTime: ago(started),
  completionTime: completed === undefined ? null : ago(completed),
});

export function clusterVersion(history: any[], conditions: any[] = [], spec = {}) {
  const desired = { version: history[0].version, image: history[0].image };
  const status = { desired, history, conditions, observedGeneration: 1, versionHash: "x", availableUpdates: null };
  return { ...kinds.clusterVersion, metadata: { name: "version" }, spec: { clusterID: "one", ...spec }, status };
}

export const lease = (spec = {}, annotations = {}) => ({
  ...kinds.lease,
  metadata: { namespace: "openshift-cluster-version", name: "version", annotations },
  spec: { holderIdentity: "node-1_x", leaseDurationSeconds: 137, renewTime: ago(0), ...spec },
});

export function releaseState(version: string, rollout = {}, status = {}, spec = {}) {
  const report = { version, image: entry(version, 0).image, mode: "Updating", done: 0, total: 9, reached: 0 };
  const lists = { levels: [], verdicts: [], omitted: 0, warnings: [] };
  const whole = { format: 1, rollout: { ...report, ...lists, ...rollout }, ...status };
  return { ...kinds.releaseState, metadata: { name: "version" }, spec, status: whole };
}

export function workload(namespace: string, name: string, available = 0) {
  const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: available };
  const spec = { replicas: 1, selector: { matchLabels: { app: name } } };
  return { ...kinds.deployment, metadata: { namespace, name, generation: 1 }, spec, status };
}

const container = (state: object, more = {}) => ({
  phase: "Pending",
  containerStatuses: [
    { name: "main", image: "registry.example/op:2", imageID: "", ready: false, restartCount: 0, state, ...more },
  ],
});

/** As a kubelet and a scheduler write them. */
export const podStatuses = {
  Ready: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
  ImagePull: container({ waiting: { reason: "ImagePullBackOff", message: "Back-off pulling image" } }),
  CrashLoop: container(
    { waiting: { reason: "CrashLoopBackOff" } },
    {
      restartCount: 7,
      lastState: { terminated: { exitCode: 2, reason: "Error", message: "starting\npanic: no config" } },
    },
  ),
  Unschedulable: {
    phase: "Pending",
    conditions: [
      {
        type: "PodScheduled",
        status: "False",
        reason: "Unschedulable",
        message: "0/3 nodes are available: 3 Insufficient cpu.",
      },
    ],
  },
  CannotStart: container({ waiting: { reason: "CreateContainerConfigError", message: 'secret "tls" not found' } }),
};

export const pod = (namespace: string, app: string, status: object, suffix = "1") => ({
  ...kinds.pod,
  metadata: { namespace, name: `${app}-${suffix}`, labels: { app } },
  spec: { containers: [{ name: "main", image: "registry.example/op:2" }] },
  status,
});

export const warning = (namespace: string, name: string, reason: string, message: string) => ({
  ...kinds.event,
  metadata: { namespace, name: `${name}.${reason.toLowerCase()}` },
  involvedObject: { kind: "Pod", namespace, name },
  type: "Warning",
  reason,
  message,
});

const facts = (objects: any[], origin: any, more = {}) =>
  stateToExplain({ source: "test", origin, takenAt: now, objects, gaps: [], ...more });
export const diagnosisOf = (objects: any[], origin = "Saved", more = {}) => diagnose(facts(objects, origin, more));
export const overviewFor = (objects: any[], more = {}) => overviewOf(facts(objects, "Live", more));
