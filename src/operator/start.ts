import { clusterVersionRef } from "../api/kinds.ts";
import { messageOf } from "../api/text.ts";
import { waitAtMost } from "../kube/backoff.ts";
import { connect } from "../kube/client.ts";
import { watchCrds } from "../kube/crd-watch.ts";
import { EventRecorder } from "../kube/events.ts";
import { checkLeaseTimings, Lease } from "../kube/lease.ts";
import { createLogger } from "../kube/log.ts";
import { aborted } from "../kube/signals.ts";
import { trimIfManaged } from "../rollout/observer.ts";
import { shrinkHeapWhenIdle } from "./heap.ts";
import { Inputs } from "./inputs.ts";
import { Controller } from "./controller.ts";
import type { OperatorOptions } from "./options.ts";
import { prepareFinalizerCleanup } from "./finalizer-cleanup.ts";
import { ownRelease, type Parsing } from "./releases/own.ts";
import { notObserved } from "./status/not-observed.ts";

const drainMs = 5_000;

/** Runs the operator until `shutdown` aborts. `parsing` is of the release in `options.releaseFolder`. */
export async function runOperator(
  options: OperatorOptions,
  parsing: Parsing | undefined,
  shutdown: AbortSignal,
  onLeading?: (controller: Controller) => void,
): Promise<void> {
  const { namespace, leaseName, releaseImage, releaseFolder } = options;
  checkLeaseTimings(options.lease);
  const log = createLogger(options.logLevel);
  const client = await connect(options);
  const watching = new AbortController();
  shrinkHeapWhenIdle(watching.signal);
  const crds = watchCrds(client, log, watching.signal, trimIfManaged);
  const inputs = new Inputs(client, log, watching.signal);
  // A broken release ends the process here, before anything is written.
  const release = parsing && (await ownRelease(parsing, { client, inputs, options }));
  const loaded = release && releaseFolder !== undefined ? { release, source: { folder: releaseFolder } } : undefined;

  let controller: Controller | undefined;
  const monitored = { options, client, inputs, log, signal: watching.signal, controller: () => controller };
  const server = options.listen ? await (await import("./metrics/server.ts")).serveMonitoring(monitored) : undefined;
  const { origin } = client.credentials.server;
  log.info({ release: releaseImage, version: release?.version, server: origin, health: server?.url }, "started");

  const lease = new Lease(client, { namespace, name: leaseName, timings: options.lease, log, createNamespace: true });
  const events = new EventRecorder(lease.client, { component: "keelson", namespace, about: clusterVersionRef, log });
  const reportProblem = (): void =>
    lease.setProblem(notObserved(client.freshness.unobserved)?.message ?? controller?.problem);
  client.freshness.subscribe({ onUnobserved: reportProblem }, watching.signal);
  const ended = Promise.race([aborted(shutdown), aborted(lease.lost)]);
  let cleanUpIfRemoved: (() => Promise<void>) | undefined;
  void Promise.all([lease.acquired, crds.ready]).then(() => {
    if (shutdown.aborted) return;
    cleanUpIfRemoved = prepareFinalizerCleanup(lease.client, namespace);
    const context = { options, crds, inputs, events, log, ownRelease: loaded, meter: server?.meter };
    controller = new Controller({ ...context, client: lease.client }, reportProblem);
    onLeading?.(controller);
  });

  await ended;
  log.info({}, "stopping");
  const drained = Promise.all([controller?.stop(), events.stop()])
    .catch((error: unknown) => log.warn({ error: messageOf(error) }, "cannot write the last status"))
    .then(cleanUpIfRemoved)
    .catch((error: unknown) => log.warn({ error: messageOf(error) }, "cannot remove the finalizers of Jobs"));
  await waitAtMost(drainMs, Promise.race([drained, aborted(lease.lost)]));
  watching.abort();
  await Promise.all([lease.release(), server?.close()]);
  client.close();
  lease.lost.throwIfAborted();
}
