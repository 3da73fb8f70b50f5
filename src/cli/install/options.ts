import type { ClusterChoice } from "../../kube/credentials.ts";
import type { RegistryFlags } from "../options/registry.ts";
import type { ValueFlags } from "../values/options.ts";

export type InstallOptions = ClusterChoice &
  RegistryFlags &
  ValueFlags & {
    image?: string;
    hostNetwork?: boolean;
    takeover?: boolean;
    allowRestart?: string[];
    trustedKey?: string[];
    signatureStore?: string[];
    pullSecret?: string;
    channel?: string;
    updateService?: string;
    capabilities?: string[];
    profile?: string;
    enableAutoUpdate?: boolean;
    wait: boolean;
    timeout?: number;
    dryRun?: boolean;
    printComponent?: boolean;
  };
