import type { LeaseTimings } from "../kube/lease.ts";
import type { LogLevel } from "../kube/log.ts";
import type { AccessFlags } from "../release/sources/access.ts";

/** The Prometheus that evaluates update risks. These are named after upstream's flags. */
export type PrometheusOptions = {
  metricsUrl?: string;
  metricsNamespace?: string;
  metricsService?: string;
  metricsCaBundleFile?: string;
  metricsTokenFile?: string;
  useDnsForServices?: boolean;
};

export type OperatorOptions = PrometheusOptions &
  AccessFlags & {
    kubeconfig?: string;
    context?: string;
    /** Empty with `--resume`. */
    releaseImage: string;
    /** Set if that release is on disk, and need not be pulled. */
    releaseFolder?: string;
    profile?: string;
    exclude?: string;
    /** Where the lease, the events and the stored releases are kept. */
    namespace: string;
    leaseName: string;
    lease: LeaseTimings;
    /** Empty for no health and metrics server. */
    listen: string;
    /** A Unix socket that also answers probes. With it, `listen` may still be in use at the start. */
    probeSocket?: string;
    logLevel: LogLevel;
    alwaysEnabledCapabilities: string[];
    updateService?: string;
    enableAutoUpdate?: boolean;
    hypershift?: boolean;
    /** With a certificate and key, health and metrics are served over HTTPS. */
    servingCertFile?: string;
    servingKeyFile?: string;
    /** Versions and cipher suites have Go's names. */
    tlsMinVersion?: string;
    tlsCipherSuites?: string[];
    ownerReferences: boolean;
    takeover: boolean;
  };
