import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Credentials } from "./identity.ts";
import { proxyFor, proxyFromEnvironment } from "./proxy.ts";

export type ClusterChoice = { kubeconfig?: string; context?: string };

const listedFiles = (): string[] => (process.env["KUBECONFIG"] ?? "").split(delimiter).filter(Boolean);
const candidateFiles = (): string[] =>
  listedFiles().length > 0 ? listedFiles() : [join(homedir(), ".kube", "config")];

export function kubeconfigFiles(given: string | undefined): string[] {
  return given ? [given] : candidateFiles().filter((file) => existsSync(file));
}

/** Looks where kubectl looks: the given file, `KUBECONFIG`, `~/.kube/config`, and then the pod's service account. */
export async function loadCredentials(
  { kubeconfig, context }: ClusterChoice = {},
  serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount",
): Promise<Credentials> {
  const files = kubeconfigFiles(kubeconfig);
  if (files.length > 0) return (await import("./kubeconfig.ts")).kubeconfigCredentials(files, context);
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (host && !context && listedFiles().length === 0) return podCredentials(host, port || "443", serviceAccount);
  throw new Error(
    `no cluster is configured: ${candidateFiles().join(", ")} does not exist; pass --kubeconfig or set KUBECONFIG`,
  );
}

async function podCredentials(host: string, port: string, serviceAccount: string): Promise<Credentials> {
  const read = async (name: string): Promise<string> => (await readFile(join(serviceAccount, name), "utf8")).trim();
  if (!existsSync(join(serviceAccount, "token")))
    throw new Error(
      `this pod has no token in ${serviceAccount}; set automountServiceAccountToken: true, or pass --kubeconfig`,
    );
  const server = new URL(`https://${host.includes(":") ? `[${host}]` : host}:${port}`);
  return {
    server,
    proxy: proxyFor(server, proxyFromEnvironment(process.env)),
    namespace: await read("namespace").catch(() => undefined),
    identify: async () => ({
      headers: { authorization: `Bearer ${await read("token")}` },
      tls: { ca: await read("ca.crt") },
    }),
  };
}
