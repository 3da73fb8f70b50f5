import type { ClusterChoice } from "../../kube/credentials.ts";
import type { RegistryFlags } from "../options/registry.ts";

export type InstallOptions = ClusterChoice &
  RegistryFlags & {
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
