import type { LeaseTimings } from "../kube/lease.ts";
import type { LogLevel } from "../kube/log.ts";
import type { MirrorRule } from "../release/registry/options.ts";

export const defaultNamespace = "openshift-cluster-version";
/** Of the Deployment that `keelson install` makes. */
export const deploymentName = "keelson";

/** Where the queries of risks go. These bear the names of upstream's flags. */
export type PrometheusOptions = {
  metricsUrl?: string;
  metricsNamespace?: string;
  metricsService?: string;
  metricsCaBundleFile?: string;
  metricsTokenFile?: string;
  useDnsForServices?: boolean;
};

/** These add to what the cluster says of registries. The first two are files, read for each pull. */
type RegistrySettings = {
  registryConfig?: string;
  registryCa?: string;
  registryMirror?: MirrorRule[];
  plainHttp?: boolean;
  arch?: string;
};

export type OperatorOptions = PrometheusOptions &
  RegistrySettings & {
    kubeconfig?: string;
    context?: string;
    /** The release that this process was started for, and the folder that holds it, if one does. Empty with `--resume`. */
    releaseImage: string;
    releaseFolder?: string;
    profile?: string;
    exclude?: string;
    /** Where the lease, the events and the stored releases are kept. */
    namespace: string;
    leaseName: string;
    lease: LeaseTimings;
    /** Empty for no health and metrics server. */
    listen: string;
    logLevel: LogLevel;
    alwaysEnabledCapabilities: string[];
    /** Files of public keys, any one of which may sign a release. */
    trustedKeys: string[];
    updateService?: string;
    enableAutoUpdate?: boolean;
    hypershift?: boolean;
    /** With these two the server speaks HTTPS. The next two are spelled as Go spells them. */
    servingCertFile?: string;
    servingKeyFile?: string;
    tlsMinVersion?: string;
    tlsCipherSuites?: string[];
    ownerReferences: boolean;
    takeover: boolean;
  };
