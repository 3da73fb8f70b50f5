// Cluster API's Clusters, and the kubeconfigs in their Secrets.
import { stringAt } from "../api/json.ts";
import { kinds } from "../api/kinds.ts";
import { type KubeObject, qualifiedName } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";
import type { Credentials } from "../kube/identity.ts";
import { type Context, findContext, parseConfigFile } from "../kube/kubeconfig-files.ts";
import { contextCredentials } from "../kube/kubeconfig.ts";
import { createLimit } from "./limit.ts";
import type { Candidate, Source } from "./source.ts";

const group = "cluster.x-k8s.io";
const timeoutMs = 15_000;
/** A provider may replace the token in a Secret every few minutes. */
const rereadMs = 30_000;

/** A Cluster's name starts with its namespace, unless `namespace` is given. Its Secret is read when it is needed. */
export function clusterApiClusters(management: Credentials, namespace: string | undefined): Source {
  const use = whileInUse(new KubeClient(management, "keelson", { likeKubectl: true }));
  const candidateOf = ({ metadata }: KubeObject): Candidate => {
    // The twin NAME-user-kubeconfig is for people, and runs a plugin.
    const ref = { ...kinds.secret, namespace: metadata.namespace, name: `${metadata.name}-kubeconfig` };
    const read = async (): Promise<Credentials> =>
      secretCredentials(
        await use((client) => client.get(ref, { timeoutMs })).catch((error: unknown) => {
          const why = hasCode(error, 403) ? "it is forbidden" : messageOf(error);
          throw new Error(`cannot read its kubeconfig Secret: ${why}`);
        }),
      );
    return {
      name: namespace ? metadata.name : qualifiedName(metadata),
      labels: () => metadata.labels ?? {},
      credentials: () => renewing(read),
    };
  };
  return async () => (await use((client) => listClusters(client, namespace))).map(candidateOf);
}

async function listClusters(client: KubeClient, namespace: string | undefined): Promise<KubeObject[]> {
  const served = await client.requests.json("GET", `/apis/${group}`, { timeoutMs }).catch((error: unknown) => {
    if (hasCode(error, 404)) return {};
    throw error;
  });
  // Only metadata is read, so any version will do.
  const apiVersion = stringAt(served, "preferredVersion", "groupVersion");
  if (!apiVersion)
    throw new Error(
      `${client.credentials.server.origin} does not serve ${group}: choose the management cluster with --context`,
    );
  return (await client.list({ apiVersion, kind: "Cluster", namespace }, { metadataOnly: true, timeoutMs })).items;
}

/** Closes the client's connection whenever it is idle, or the process would not end. */
function whileInUse(client: KubeClient): <T>(work: (client: KubeClient) => Promise<T>) => Promise<T> {
  const limit = createLimit(64);
  let users = 0;
  return async (work) => {
    users++;
    return limit(() => work(client)).finally(() => --users === 0 && client.close());
  };
}

/** Reads the Secret again when its credentials are rejected. */
async function renewing(read: () => Promise<Credentials>): Promise<Credentials> {
  const first = await read();
  let [current, readAt] = [first, performance.now()];
  return {
    ...first,
    async identify(rejected, signal) {
      if (rejected && performance.now() - readAt > rereadMs) [current, readAt] = [await read(), performance.now()];
      // They would be sent to the old address.
      if (current.server.href !== first.server.href) throw new Error("its kubeconfig Secret now names another server");
      return current.identify(rejected, signal);
    },
  };
}

/** Whoever can write the Secret must not get to run a program here, or have a local file sent to a server. */
export function secretCredentials(secret: KubeObject | undefined): Credentials {
  if (!secret) throw new Error("it has no kubeconfig Secret yet");
  const value = stringAt(secret, "data", "value");
  if (!value) throw new Error('its kubeconfig Secret has no key "value"');
  const context = contextIn(value);
  const { cluster, user } = context;
  const local = {
    exec: user.exec,
    "auth-provider": user["auth-provider"],
    tokenFile: user.tokenFile,
    "client-certificate": user["client-certificate"],
    "client-key": user["client-key"],
    "certificate-authority": cluster["certificate-authority"],
  };
  const used = Object.entries(local).flatMap(([field, given]) => (given ? [field] : []));
  if (used.length > 0)
    throw new Error(`its kubeconfig Secret has ${used.join(" and ")}, and may not run a plugin or read a local file`);
  return contextCredentials(context);
}

function contextIn(base64: string): Context {
  try {
    const file = parseConfigFile(Buffer.from(base64, "base64"), "");
    return findContext([file], file.context.size === 1 ? [...file.context.keys()][0] : undefined);
  } catch {
    // The parser's message could quote the Secret.
    throw new Error("its kubeconfig Secret does not hold a valid kubeconfig with a current context");
  }
}
