import { isIP } from "node:net";
import { stringAt } from "../api/json.ts";
import type { KubeObject, ObjectRef } from "../api/object.ts";
import type { PrometheusTarget } from "../updates/prometheus.ts";
import type { PrometheusOptions } from "./options.ts";

const openShiftFiles = {
  caFile: "/etc/tls/service-ca/service-ca.crt",
  tokenFile: "/var/run/secrets/kubernetes.io/serviceaccount/token",
};

/**
 * Where the queries of risks go. Only OpenShift has a default, and only that is sent the pod's token unasked. A Service is
 * reached at its cluster IP unless DNS is asked for, since a pod on the host's network may have no cluster DNS.
 */
export function prometheusPlace(
  options: PrometheusOptions,
  openshift: boolean,
  read: (ref: ObjectRef) => KubeObject | undefined,
): PrometheusTarget | undefined {
  const { metricsUrl, metricsNamespace, metricsService, metricsCaBundleFile, metricsTokenFile } = options;
  const isNamed = Boolean(metricsNamespace || metricsService);
  if (!metricsUrl && !isNamed && !openshift) return undefined;
  const [namespace, name] = [metricsNamespace || "openshift-monitoring", metricsService || "thanos-querier"];
  const defaults = openshift && !metricsUrl && !isNamed ? openShiftFiles : undefined;
  const target = {
    url: metricsUrl || `https://${name}.${namespace}.svc.cluster.local:9091`,
    caFile: metricsCaBundleFile ?? defaults?.caFile,
    tokenFile: metricsTokenFile ?? defaults?.tokenFile,
  };
  if (options.useDnsForServices || (metricsUrl && !isNamed)) return target;
  const address = stringAt(read({ apiVersion: "v1", kind: "Service", namespace, name }), "spec", "clusterIP") ?? "";
  return isIP(address) ? { ...target, address } : target;
}
