import { existsSync } from "node:fs";
import { shutdownSignal } from "../../kube/signals.ts";
import type { OperatorOptions } from "../../operator/options.ts";
import { tuneV8 } from "../../operator/v8-flags.ts";
import { defaultNamespace } from "../../api/operator-refs.ts";
import { parseInWorker } from "../../release/store/worker.ts";

/** Most flags are named as the option that they set. These are the others. */
type StartFlags = Partial<OperatorOptions> & {
  listen: string;
  resume?: boolean;
  v: number;
  alwaysEnableCapabilities?: string[];
  trustedKey?: string[];
  imageCredentialProviderConfig?: string;
  imageCredentialProviderBinDir?: string;
  leaseDuration: number;
  leaseRenewDeadline: number;
  leaseRetryPeriod: number;
};

async function credentialProviders(flags: StartFlags): Promise<OperatorOptions["credentialProviders"]> {
  const { imageCredentialProviderConfig: path, imageCredentialProviderBinDir: binDir } = flags;
  if (!path && !binDir) return [];
  if (!path || !binDir)
    throw new Error("--image-credential-provider-config and --image-credential-provider-bin-dir need each other");
  const { readProviderConfig } = await import("../../release/registry/provider-config.ts");
  const { CredentialProvider } = await import("../../release/registry/provider.ts");
  return (await readProviderConfig(path, binDir)).map((config) => new CredentialProvider(config));
}

export async function runStart(flags: StartFlags): Promise<void> {
  const { env } = process;
  if (!flags.releaseImage && !flags.resume) throw new Error("--release-image is required, unless --resume is given");
  const folder = env["PAYLOAD_OVERRIDE"] || (existsSync("/release-manifests") ? "/" : undefined);
  const options: OperatorOptions = {
    ...flags,
    releaseImage: flags.releaseImage ?? "",
    releaseFolder: flags.resume ? undefined : folder,
    profile: env["CLUSTER_PROFILE"],
    exclude: env["EXCLUDE_MANIFESTS"],
    namespace: env["CVO_NAMESPACE"] || defaultNamespace,
    leaseName: env["CVO_NAME"] || "version",
    lease: {
      durationMs: flags.leaseDuration * 1000,
      renewDeadlineMs: flags.leaseRenewDeadline * 1000,
      retryPeriodMs: flags.leaseRetryPeriod * 1000,
    },
    logLevel: flags.v >= 4 ? "debug" : "info",
    alwaysEnabledCapabilities: flags.alwaysEnableCapabilities ?? [],
    trustedKeys: flags.trustedKey ?? [],
    credentialProviders: await credentialProviders(flags),
    ownerReferences: flags.ownerReferences ?? false,
    takeover: flags.takeover ?? false,
  };
  // These are read only when a release is pulled, which is too late to learn of a wrong path.
  for (const path of [...options.trustedKeys, flags.registryConfig, flags.registryCa])
    if (path && !existsSync(path)) throw new Error(`${path} does not exist`);
  const shutdown = shutdownSignal();
  // The release is parsed on another thread while the rest loads and connects.
  const { releaseFolder, releaseImage: image, profile, exclude } = options;
  tuneV8();
  const parser = new AbortController();
  const release =
    releaseFolder && parseInWorker(releaseFolder, { image, profile, exclude, trustsIndex: true }, parser.signal);
  const parsing = release ? { release, cancel: () => parser.abort() } : undefined;
  parsing?.release.catch(() => {});
  try {
    await (await import("../../operator/start.ts")).runOperator(options, parsing, shutdown);
  } finally {
    // Watches, and requests to a server that does not answer, would keep the process alive.
    setImmediate(() => process.exit());
  }
}
