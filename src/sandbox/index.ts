import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { type Binaries, findBinaries } from "./binaries.ts";
import { apiServerSpec, enableAudit, etcdSpec } from "./control-plane.ts";
import { generateCredentials, kubeconfigText, loginOf, writePrivate } from "./credentials.ts";
import type { SandboxCredential, SandboxUser } from "./credentials.ts";
import { launch } from "./server.ts";
import type { Cluster, RunningHelpers } from "./testing/helpers.ts";
import type { ManifestSource, TestHelpers } from "./testing/types.ts";
import { createWorkspace, type Workspace } from "./workspace.ts";

export type { PlayedNodes, PlayNodesOptions, WaitOptions } from "./testing/types.ts";
export type { ManifestSource, SandboxCredential, SandboxUser };

export interface SandboxOptions {
  /** Such as `1.31` or `1.31.2`. The default is `KEELSON_KUBERNETES_VERSION`, or else any that is installed, or 1.34. */
  kubernetesVersion?: string;
  /** Records every request at the Metadata level, in the file `auditLog`. */
  audit?: boolean;
  /** CRDs to install, as `installCrds` does. Any list, even an empty one, also installs that of ClusterOperator. */
  crds?: readonly ManifestSource[];
  /**
   * Plays the controllers and the kubelet: workloads roll out, Jobs succeed, claims bind and children go with their
   * owners. No container runs. With `stepwise`, workloads and Jobs wait for `finishRollout` or `failRollout`.
   */
  playWorkloads?: boolean | "stepwise";
  /** With `false`, `playWorkloads: true` leaves the objects that Keelson waits for to operators that you run. */
  playOperators?: boolean;
  /** More flags for kube-apiserver, such as `--feature-gates=…`. They come after the sandbox's own. */
  apiServerArgs?: string[];
  /** Environment variables for kube-apiserver, such as `GOGC`. It gets none of this process's but `PATH`. */
  apiServerEnv?: Record<string, string>;
  /** Called at each step of the start. The first start on a machine may have to download the servers. */
  onProgress?: (line: string) => void;
  /** Called when a server exits unexpectedly. The error holds the end of its log. */
  onCrash?: (error: Error) => void;
}

export interface Sandbox extends TestHelpers {
  /** The path of a kubeconfig for the user `admin`, who logs in by token. */
  readonly kubeconfig: string;
  /** The API server's URL, on 127.0.0.1. */
  readonly server: string;
  /** The certificate authority to trust, in PEM. */
  readonly ca: string;
  /** The bearer token of `admin`. */
  readonly token: string;
  /** The path of the audit log, if `audit` was set. */
  readonly auditLog: string | undefined;
  /** The path of a kubeconfig for one of the two cluster admins, with a token by default. */
  kubeconfigFor(user: SandboxUser, credential?: SandboxCredential): string;
  /** Kills the API server, as a crash would. */
  stopApiServer(): Promise<void>;
  /** Starts it again, with the same port and data, and waits until it is ready. */
  startApiServer(): Promise<void>;
  /** Kills etcd, starts it again with the same data, and waits until it is ready. */
  restartEtcd(): Promise<void>;
  /** Ends both servers and removes their files, the kubeconfigs included. */
  stop(): Promise<void>;
}

/**
 * Starts a real etcd and kube-apiserver on loopback, and waits until they are ready.
 *
 * @example
 * const sandbox = await startSandbox();
 * execFileSync("kubectl", ["--kubeconfig", sandbox.kubeconfig, "get", "namespaces"]);
 * await sandbox.stop();
 */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const version = options.kubernetesVersion ?? process.env.KEELSON_KUBERNETES_VERSION;
  const env = { ...process.env, KEELSON_KUBERNETES_VERSION: version };
  // Read first, so that a wrong path or schema costs no start.
  const crds = options.crds && (await import("./testing/manifests.ts")).readManifests(options.crds, "CRDs");
  const binaries = await findBinaries(env, options.onProgress ?? (() => {}));
  const workspace = createWorkspace(join(tmpdir(), "keelson-sandbox-"));
  try {
    return await startIn(workspace, binaries, { ...options, crds });
  } catch (error) {
    await workspace.close();
    throw error;
  }
}

async function startIn(workspace: Workspace, binaries: Binaries, options: SandboxOptions): Promise<Sandbox> {
  const credentials = await generateCredentials(workspace.dir);
  const { ca, users, files } = credentials;
  let stopped = false;
  const context = {
    workspace,
    secureContext: createSecureContext({ ca, cert: users.admin.cert, key: users.admin.key }),
    onCrash: (error: Error) => (stopped ? undefined : options.onCrash?.(error)),
  };
  const auditLog = options.audit ? join(workspace.dir, "audit.log") : undefined;
  const extraArgs = [...(auditLog ? enableAudit(auditLog) : []), ...(options.apiServerArgs ?? [])];

  options.onProgress?.("Starting etcd");
  const etcd = await launch(context, () => etcdSpec(binaries.etcd, files));
  options.onProgress?.("Starting kube-apiserver");
  const apiServer = await launch(context, async () => ({
    ...(await apiServerSpec(binaries.apiServer, files, extraArgs)),
    env: options.apiServerEnv,
  }));
  const server = `https://127.0.0.1:${apiServer.port}`;

  // Written once each, since a program may be reading the file when it is asked for again.
  const kubeconfigs = new Map<string, string>();
  function kubeconfigFor(user: SandboxUser, credential: SandboxCredential = "token"): string {
    const name = `${user}-${credential}.kubeconfig`;
    const path =
      kubeconfigs.get(name) ??
      writePrivate(workspace.dir, name, kubeconfigText(server, ca, user, loginOf(credentials, user, credential)));
    kubeconfigs.set(name, path);
    return path;
  }

  const cluster: Cluster = {
    kubeconfig: kubeconfigFor("admin"),
    writeKubeconfig: (name, token, namespace) =>
      writePrivate(workspace.dir, `${name}.kubeconfig`, kubeconfigText(server, ca, name, { token }, namespace)),
  };
  // Loaded at first use, since they need the client and the YAML parser.
  let started: Promise<RunningHelpers> | undefined;
  function helpers(): Promise<RunningHelpers> {
    if (stopped) throw new Error("the sandbox has stopped");
    return (started ??= import("./testing/helpers.ts").then(({ startHelpers }) => startHelpers(cluster, options)));
  }
  async function stop(): Promise<void> {
    stopped = true;
    await started?.then((running) => running.stop()).catch(() => {});
    await workspace.close();
  }
  try {
    if (options.playWorkloads) await helpers();
    if (options.crds) await (await helpers()).installCrds(options.crds);
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    kubeconfig: kubeconfigFor("admin"),
    server,
    ca,
    token: users.admin.token,
    auditLog,
    kubeconfigFor,
    stopApiServer: () => apiServer.stop(),
    startApiServer: () => apiServer.start(),
    restartEtcd: () => etcd.stop().then(() => etcd.start()),
    installCrds: async (...args) => (await helpers()).installCrds(...args),
    applyManifests: async (...args) => (await helpers()).applyManifests(...args),
    kubeconfigForServiceAccount: async (...args) => (await helpers()).kubeconfigForServiceAccount(...args),
    finishRollout: async (...args) => (await helpers()).finishRollout(...args),
    failRollout: async (...args) => (await helpers()).failRollout(...args),
    playNodes: async (...args) => (await helpers()).playNodes(...args),
    stop,
  };
}
