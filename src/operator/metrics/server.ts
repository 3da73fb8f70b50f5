import type { RequestListener, Server } from "node:http";
import { type HealthServer, serveHealth } from "../../kube/health-server.ts";
import { stuckWork } from "../../kube/queue-health.ts";
import type { Meter } from "../../rollout/rollout.ts";
import { Collector, type Monitored } from "./collector.ts";
import { createSecureServer } from "./secure-server.ts";
import { checkTlsFlags } from "./tls-policy.ts";

/** Longer than the few requests of one step can take before they time out. */
const stuckMs = 10 * 60_000;

/** Serves health and metrics on `--listen`. Give `meter` to the rollout. */
export async function serveMonitoring(monitored: Monitored): Promise<HealthServer & { meter: Meter }> {
  const { options, inputs } = monitored;
  const create = serverFor(monitored);
  const meter = new Collector(monitored);
  const unhealthy = (): string[] => {
    const leader = monitored.leader();
    return [
      ...(leader ? stuckWork(leader.queue, "the status loop", stuckMs) : []),
      ...(leader?.director ? stuckWork(leader.director.rollout.queue, "the rollout", stuckMs) : []),
    ];
  };
  const sources = { unhealthy, unready: () => inputs.unread(), metrics: () => meter.collect() };
  return { ...(await serveHealth(options.listen, sources, create)), meter };
}

/** Undefined for plain HTTP. Half of the flags for HTTPS must not quietly give that. */
function serverFor(monitored: Monitored): ((listener: RequestListener) => Server) | undefined {
  const { servingCertFile: cert, servingKeyFile: key, tlsMinVersion, tlsCipherSuites } = monitored.options;
  checkTlsFlags(monitored.options);
  if (cert && key) return (listener) => createSecureServer(monitored, { cert, key }, listener);
  if (cert || key || tlsMinVersion || tlsCipherSuites?.length)
    throw new Error("HTTPS needs both --serving-cert-file and --serving-key-file");
  return undefined;
}
