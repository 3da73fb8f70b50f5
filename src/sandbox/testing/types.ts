// The public types of the helpers for tests. They refer to no type of Node.js, which a user's project may lack.
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import type { Kind } from "../../sdk/define-kind.ts";

/** An object, a kind from `defineKind`, or the path of a YAML or JSON file, or of a folder of them. */
export type ManifestSource = KubeObject | { kind?: string; metadata?: { name?: string } } | Kind | string | URL;

export interface WaitOptions {
  /** How long to wait for the operator. 30 s by default. */
  timeoutMs?: number;
}

export interface PlayNodesOptions {
  /** By default `node-role.kubernetes.io/control-plane`, which `manageStaticPod` selects. */
  labels?: Record<string, string>;
}

/** Nodes whose kubelets are played. Installers succeed and static pods become ready, until you say otherwise. */
export interface PlayedNodes {
  /** Adds a Ready node with an empty disk. */
  add(node: string): Promise<void>;
  /** The node's kubelet does nothing until `release`: no pod starts, ends or finishes deleting. */
  hold(node: string): void;
  release(node: string): void;
  /** The next installer on the node fails with this message. Each call fails one more. */
  failInstall(node: string, message?: string): void;
  /** From now on, the pods of this revision run on any node without being ready. */
  neverReady(revision: number): void;
  /** Waits until the node's pod is of such a revision, and restores the last good one, as `fallback` does in time. */
  fallBack(node: string, options?: WaitOptions): Promise<void>;
  /** Stops playing, and leaves the nodes and their pods. Stopping the sandbox does this too. */
  stop(): Promise<void>;
}

/** What a sandbox offers to the tests of an operator. */
export interface TestHelpers {
  /**
   * Installs the CRDs among `sources`, and that of ClusterOperator, and waits until their kinds can be used.
   *
   * @example
   * await sandbox.installCrds([Database, "config/crds"]);
   */
  installCrds(sources: readonly ManifestSource[]): Promise<void>;
  /**
   * Installs the CRDs as `installCrds` does, and then applies the other objects, namespaces first.
   *
   * @example
   * await sandbox.applyManifests(["manifests"]);
   */
  applyManifests(sources: readonly ManifestSource[]): Promise<void>;
  /**
   * The path of a kubeconfig with the token and the namespace of a service account, which must exist.
   *
   * @example
   * await startOperator({ name: "web", kubeconfig: await sandbox.kubeconfigForServiceAccount("web", "operator") }, setup);
   */
  kubeconfigForServiceAccount(namespace: string, name: string): Promise<string>;
  /**
   * Waits until a Deployment, StatefulSet, DaemonSet or Job has an unfinished rollout, and makes it succeed.
   *
   * @example
   * await sandbox.finishRollout({ ...kinds.deployment, namespace: "web", name: "web" });
   */
  finishRollout(workload: ObjectRef, options?: WaitOptions): Promise<void>;
  /**
   * Waits until it has a new rollout, and writes the status that it has when its new pods never become ready.
   *
   * @example
   * await sandbox.failRollout({ ...kinds.job, namespace: "web", name: "migrate" }, { message: "no such table" });
   */
  failRollout(workload: ObjectRef, options?: WaitOptions & { message?: string }): Promise<void>;
  /**
   * Adds nodes, and plays their kubelets for operators that use `manageStaticPod`.
   *
   * @example
   * const nodes = await sandbox.playNodes(["a", "b", "c"]);
   * nodes.hold("b");
   */
  playNodes(names: readonly string[], options?: PlayNodesOptions): Promise<PlayedNodes>;
}
