import { isOutage, waitAtMost } from "../kube/backoff.ts";
import { connect } from "../kube/client.ts";
import { type HealthServer, serveHealth } from "../kube/health-server.ts";
import { Lease } from "../kube/lease.ts";
import { createLogger } from "../kube/log.ts";
import { ApiError } from "../kube/errors.ts";
import { aborted } from "../kube/signals.ts";
import type { Setup } from "./operator.ts";
import { checkOptions, healthAddressOf, leaseName, type OperatorOptions, versionOf } from "./options.ts";
import { explainError } from "./permissions.ts";
import { Runtime } from "./runtime.ts";

export interface RunningOperator {
  /** Where `/healthz`, `/readyz` and `/metrics` are served, unless they are off. */
  readonly healthUrl: string | undefined;
  /** Resolves when the operator has stopped: with an error if it lost the lease. */
  readonly stopped: Promise<Error | undefined>;
  readonly isLeader: () => boolean;
  /**
   * Waits up to five seconds for running syncs, writes the final status, and releases the lease. While a sync or a write
   * has not ended, the lease is left to expire instead.
   */
  readonly stop: () => Promise<void>;
}

const drainTimeoutMs = 5_000;

/**
 * Starts an operator in this process, for tests. The caller handles signals and exiting.
 *
 * @example
 * const operator = await startOperator({ name: "web", version: "1.0.0", kubeconfig: sandbox.kubeconfig }, setup);
 * await operator.stop();
 */
export async function startOperator(options: OperatorOptions, setup: Setup): Promise<RunningOperator> {
  checkOptions(options);
  const version = versionOf(options);
  const log = options.log ?? createLogger();
  const client = await connect({ kubeconfig: options.kubeconfig }, options.name, {
    onNewWarning: (warning, path) => log.warn({ warning, path }, "a request got a warning"),
  });
  const namespace = options.namespace || client.credentials.namespace;
  if (!namespace)
    throw new Error(`operator ${options.name} has no namespace for its lease: pass the option "namespace"`);

  const stopping = new AbortController();
  let lease: Lease | undefined;
  let leaseRefusal: string | undefined;
  const isLeader = (): boolean => lease?.isHeld() ?? false;
  const fenced = client.fenced(() => {
    if (isLeader()) return;
    const why = stopping.signal.aborted ? "the operator has stopped" : "write in a controller";
    throw new ApiError(0, `only the leader may write: ${why}`, { reason: "NotLeader" });
  });
  const address = healthAddressOf(options);
  const metrics = address ? new (await import("./metrics.ts")).OperatorMetrics() : undefined;
  const { signal } = stopping;
  const runtime = new Runtime({ options: { ...options, namespace, version }, kube: fenced, log, signal, metrics });

  let server: HealthServer | undefined;
  try {
    await runtime.setUp(setup);
    if (address && metrics)
      server = await serveHealth(address, {
        unhealthy: () => runtime.unhealthy(),
        // Otherwise an operator that can never get the lease would look like a healthy standby.
        unready: () => [...(leaseRefusal ? [`the lease is refused: ${leaseRefusal}`] : []), ...runtime.unready()],
        metrics: () => metrics.render(runtime.snapshot(), isLeader()),
      });
  } catch (error) {
    stopping.abort();
    await runtime.events.stop();
    client.close();
    throw error;
  }
  log.info({ operator: options.name, version, health: server?.url }, "started");

  // The lease comes last, so that an operator that cannot start never holds it.
  const onTry = (error: unknown): void => {
    const refusal = error === undefined || isOutage(error) ? undefined : explainError(error);
    if (refusal && refusal !== leaseRefusal)
      log.error({ error: refusal }, "the lease is refused, so this operator cannot lead");
    leaseRefusal = refusal;
  };
  const election = new Lease(client, { namespace, name: leaseName(options.name), timings: options.lease, log, onTry });
  lease = election;
  void election.acquired.then(() => (signal.aborted ? undefined : runtime.lead()));

  const stopped = Promise.race([aborted(signal), aborted(election.lost)]).then(async () => {
    const lost: unknown = election.lost.reason;
    let isIdle = false;
    const idle = runtime
      .drain()
      .then(() => runtime.endWrites())
      .then(() => (isIdle = true));
    stopping.abort();
    await waitAtMost(drainTimeoutMs, idle);
    void runtime.endWrites();
    await runtime.publisher.stop();
    await runtime.events.stop();
    const isReleasing = isIdle;
    await Promise.all([isReleasing ? election.release() : election.leave(), server?.close()]);
    if (!isReleasing) {
      // A sync may also write to outside systems, which no fence stops.
      log.warn({}, "a sync or a write has not ended, so the lease is kept until it ends or the lease expires");
      void idle.then(() => election.release()).then(() => client.close());
    }
    client.close();
    return lost instanceof Error ? lost : undefined;
  });
  const stop = async (): Promise<void> => {
    void runtime.drain();
    stopping.abort();
    await stopped;
  };
  return { healthUrl: server?.url, stopped, isLeader, stop };
}
