import { defaultNamespace } from "../../api/operator-refs.ts";
import type { Controller } from "../../operator/controller.ts";
import type { OperatorOptions } from "../../operator/options.ts";
import type { Parts } from "../../operator/parts.ts";
import { runOperator } from "../../operator/start.ts";
import type { Release } from "../../release/format/release.ts";

/** A release, and the folder that it was parsed from. */
export type Staged = { release: Release; folder: string };

export type RunningOperator = {
  release: Release;
  /** Undefined until it leads and has read the cluster. */
  parts(): Parts | undefined;
  stop(): Promise<void>;
};

type Settings = { kubeconfig: string; profile: string | undefined; onCrash: (error: unknown) => void };

/** Runs it in this process, where its verdicts can be read at once. Its status shows a wait only after some seconds. */
export function startOperator(
  { release, folder }: Staged,
  { kubeconfig, profile, onCrash }: Settings,
): RunningOperator {
  const options: OperatorOptions = {
    kubeconfig,
    profile,
    releaseImage: release.image,
    releaseFolder: folder,
    namespace: defaultNamespace,
    leaseName: "version",
    lease: { durationMs: 137_000, renewDeadlineMs: 107_000, retryPeriodMs: 26_000 },
    listen: "",
    logLevel: "silent",
    alwaysEnabledCapabilities: [],
    trustedKeys: [],
    credentialProviders: [],
    ownerReferences: false,
    takeover: false,
  };
  const shutdown = new AbortController();
  let controller: Controller | undefined;
  const ended = runOperator(
    options,
    { release: Promise.resolve(release) },
    shutdown.signal,
    (leader) => (controller = leader),
  ).catch(onCrash);
  return {
    release,
    parts: () => controller?.reconciler?.parts,
    stop() {
      shutdown.abort();
      return ended;
    },
  };
}
