import { conditionOf } from "../../api/conditions.ts";
import { type JsonObject, numberAt, stringAt, valueAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { containerStatuses } from "../../api/pods.ts";
import { truncate } from "../../api/text.ts";
import { unconverted } from "../clock.ts";
import { annotations, failureExitCode, parseInstallerName } from "./names.ts";
import { marksOf, type PodMarks, type Try } from "./pod-marks.ts";

/** The static pod of a node, as its mirror pod shows it. Times are in milliseconds. */
export type MirrorPod = PodMarks & {
  ready: boolean;
  /** When `ready` last changed. */
  since: number;
  failed: boolean;
  problems: string[];
};

export type Installer = Try & {
  name: string;
  uid: string;
  phase: "Pending" | "Running" | "Succeeded" | "Failed" | "Terminating";
  /** When it ended, or else when it was made. */
  since: number;
  /** It was made for an earlier machine of this name, or by another implementation. */
  foreign: boolean;
  /** It ended with an error of its own, and so left the live manifest alone. One that was killed may not have. */
  gaveUp?: boolean;
  /** Why it failed, or has not started. */
  message: string;
  waitingReason?: string;
  lacksSandbox?: boolean;
};

export type NodeView = { name: string; uid: string; ready: boolean; operand?: MirrorPod; installers: Installer[] };

const longestMessage = 1000;
const phases = ["Running", "Succeeded", "Failed"] as const;

/**
 * What the decisions need to know of the nodes, sorted by name. `pods` are those of the operand's namespace.
 * `clock` puts their times on the scale that the decisions use.
 */
export function observeNodes(
  staticPodName: string,
  nodes: KubeObject[],
  pods: KubeObject[],
  clock = unconverted,
): NodeView[] {
  const timed = <T extends { since: number }>(view: T): T => ({ ...view, since: clock.toMonotonic(view.since) });
  return nodes
    .map((node): NodeView => {
      const { name, uid = "" } = node.metadata;
      const here = pods.filter((pod) => stringAt(pod, "spec", "nodeName") === name);
      const mirror = here.find(
        ({ metadata }) =>
          metadata.name === `${staticPodName}-${name}` &&
          !metadata.ownerReferences?.some((owner) => owner.kind === "Node" && owner.uid !== uid),
      );
      const installers = here.flatMap((pod) => installerOf(pod, name, uid) ?? []).map(timed);
      const health = conditionOf(node, "Ready");
      return {
        name,
        uid,
        ready: health?.["status"] === "True",
        operand: mirror && timed(mirrorPodOf(mirror, health)),
        installers,
      };
    })
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

function timeOf(pod: KubeObject, time: string | undefined): number {
  return Date.parse(time ?? pod.metadata.creationTimestamp ?? "");
}

function mirrorPodOf(pod: KubeObject, nodeHealth: JsonObject | undefined): MirrorPod {
  // A silent kubelet leaves its pods as it last saw them. One that says it is not ready may only lack a pod network.
  const ready = nodeHealth?.["status"] === "Unknown" ? nodeHealth : conditionOf(pod, "Ready");
  return {
    ...marksOf(pod),
    ready: ready?.["status"] === "True" && !pod.metadata.deletionTimestamp,
    since: timeOf(pod, stringAt(ready, "lastTransitionTime")),
    failed: stringAt(pod, "status", "phase") === "Failed",
    problems: problemsOf(pod),
  };
}

/** One sentence for each container that cannot start or has crashed. */
export function problemsOf(pod: KubeObject): string[] {
  return containerStatuses(pod).flatMap((container) => problemOf(container) ?? []);
}

function problemOf(container: JsonObject): string | undefined {
  const [waiting, ended] = [valueAt(container, "state", "waiting"), valueAt(container, "state", "terminated")];
  const [reason, code] = [stringAt(waiting, "reason"), numberAt(ended, "exitCode")];
  const name = `container ${stringAt(container, "name")}`;
  if (code) return `${name} exited with code ${code}`;
  if (!reason || reason === "PodInitializing" || reason === "ContainerCreating") return undefined;
  return truncate(
    [`${name} is waiting`, reason, stringAt(waiting, "message")].filter(Boolean).join(": "),
    longestMessage,
  );
}

function installerOf(pod: KubeObject, nodeName: string, nodeUid: string): Installer | undefined {
  const { name, uid = "", labels, deletionTimestamp } = pod.metadata;
  const origin = labels?.["app"] === "installer" ? parseInstallerName(name, nodeName) : undefined;
  if (!origin) return undefined;
  const state = valueAt(containerStatuses(pod)[0], "state");
  const message =
    stringAt(state, "terminated", "message") ??
    stringAt(state, "waiting", "message") ??
    stringAt(pod, "status", "message") ??
    stringAt(state, "terminated", "reason");
  const phase = phases.find((candidate) => candidate === stringAt(pod, "status", "phase")) ?? "Pending";
  return {
    ...origin,
    name,
    uid,
    phase: deletionTimestamp ? "Terminating" : phase,
    since: timeOf(pod, stringAt(state, "terminated", "finishedAt")),
    foreign: pod.metadata.annotations?.[annotations.nodeUid] !== nodeUid,
    gaveUp: numberAt(state, "terminated", "exitCode") === failureExitCode,
    message: truncate(message?.trim().split("\n").at(-1) ?? "", longestMessage),
    waitingReason: stringAt(state, "waiting", "reason"),
    lacksSandbox: conditionOf(pod, "PodReadyToStartContainers", "False") !== undefined,
  };
}
