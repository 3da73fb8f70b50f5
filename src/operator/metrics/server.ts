import type { RequestListener, Server } from "node:http";
import { kinds } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import { notObservedReason } from "../../api/release-state.ts";
import { type HealthServer, serveHealth, serveHealthWithProbeSocket } from "../../kube/health-server.ts";
import { renderMetrics } from "../../kube/metrics.ts";
import { stuckWork } from "../../kube/queue-health.ts";
import { waitsForPods } from "../../rollout/plan/plan.ts";
import type { Meter } from "../../rollout/rollout.ts";
import { deploymentName } from "../../api/operator-refs.ts";
import { notObserved } from "../status/not-observed.ts";
import { Collector, type MonitoringContext } from "./collector.ts";
import { createSecureServer } from "./secure-server.ts";
import { checkTlsFlags } from "./tls-policy.ts";

/** Longer than the timeouts of all the requests of one step together. */
const stuckAfterMs = 10 * 60_000;

/** Serves health and metrics on `--listen`. Give `meter` to the rollout. */
export async function serveMonitoring(context: MonitoringContext): Promise<HealthServer & { meter: Meter }> {
  const { options } = context;
  const create = serverFor(context);
  const meter = new Collector(context);
  const unhealthy = (): string[] => {
    const controller = context.controller();
    const queues = { "the status loop": controller?.queue, "the rollout": controller?.reconciler?.parts.rollout.queue };
    return Object.entries(queues).flatMap(([name, queue]) => (queue ? stuckWork(queue, name, stuckAfterMs) : []));
  };
  const sources = { unhealthy, unready: () => unready(context), metrics: () => renderMetrics(meter.collect()) };
  const { listen: address, probeSocket } = options;
  const serving = probeSocket
    ? serveHealthWithProbeSocket({ address, probeSocket, log: context.log }, sources, create)
    : serveHealth(address, sources, create);
  return { ...(await serving), meter };
}

function unready({ options, client, inputs, controller }: MonitoringContext): string[] {
  const ownDeployment = objectKey({ ...kinds.deployment, namespace: options.namespace, name: deploymentName });
  // If an update is waiting for this pod, refused watches and writes do not make it unready: the update may fix them.
  const plan = controller()?.reconciler?.parts.rollout.plan;
  const updateWaitsForThisPod = plan !== undefined && waitsForPods(plan, ownDeployment);
  const stale = client.freshness.stale.filter(({ isRefused }) => !(isRefused && updateWaitsForThisPod));
  const problem = notObserved(stale)?.message ?? (updateWaitsForThisPod ? undefined : controller()?.problem);
  return [...inputs.unread(), ...(problem ? [`${notObservedReason}: ${problem}`] : [])];
}

/** Undefined for plain HTTP. Incomplete HTTPS flags are an error, so that they never silently give plain HTTP. */
function serverFor(context: MonitoringContext): ((listener: RequestListener) => Server) | undefined {
  const { servingCertFile: cert, servingKeyFile: key, tlsMinVersion, tlsCipherSuites } = context.options;
  checkTlsFlags(context.options);
  if (cert && key) return (listener) => createSecureServer(context, { cert, key }, listener);
  if (cert || key || tlsMinVersion || tlsCipherSuites?.length)
    throw new Error("HTTPS needs both --serving-cert-file and --serving-key-file");
  return undefined;
}
