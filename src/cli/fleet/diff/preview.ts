// Previews one cluster of a fleet, as `keelson diff` would.
import { clusterVersionRef } from "../../../api/kinds.ts";
import { messageOf } from "../../../api/text.ts";
import type { FleetCluster } from "../../../fleet/clusters.ts";
import type { Limit } from "../../../fleet/limit.ts";
import type { Goal } from "../../../fleet/update/goal.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { startDeadline } from "../../../kube/deadline.ts";
import { hasCode } from "../../../kube/errors.ts";
import { aborted } from "../../../kube/signals.ts";
import { isReference } from "../../../release/open.ts";
import { historyOf } from "../../../updates/cluster-state.ts";
import type { Loader } from "../../diff/loader.ts";
import { type Context, readContext, type ReleaseFlags } from "../../context.ts";
import { buildReport } from "../../diff/report.ts";
import type { ValueEdit } from "../../values/flags.ts";
import { type DiffRow, emptyRow, rowOf } from "./result.ts";
import { targetIn } from "./target.ts";

/** `source` is the release as `diff` takes it. Without one, `request` names it. */
export type Job = {
  source: string | undefined;
  request: Goal;
  flags: ReleaseFlags;
  edit: ValueEdit | undefined;
  loader: Loader;
  /** On the previews that run at once. */
  limit: Limit;
  timeoutMs: number;
};

const firstAnswerMs = 10_000;

/** Never rejects: what goes wrong is the cluster's row. */
export async function previewCluster({ name, connect }: FleetCluster, job: Job): Promise<DiffRow> {
  const done = new AbortController();
  let hasAnswered = false;
  let version: string | undefined;
  try {
    const client = await connect({ signal: done.signal });
    await client.requests.logIn();
    // A cluster that is down must not take the turn of one that can be previewed.
    await within(Math.min(firstAnswerMs, job.timeoutMs), "the API server gave no answer in", isThere(client));
    hasAnswered = true;
    const preview = async (): Promise<DiffRow> => {
      const context = { ...(await readContext(client, job.flags)), loader: job.loader };
      version = historyOf(context.cluster)[0]?.version;
      return { ...(await previewUpdate(name, context, job)), version };
    };
    return await job.limit(() => within(job.timeoutMs, "the preview did not end in", preview()));
  } catch (error) {
    const verdict = !hasAnswered || hasCode(error, 0) ? "Unreachable" : "Unknown";
    return { ...emptyRow(name, verdict, [messageOf(error)]), version };
  } finally {
    done.abort();
  }
}

const isThere = (client: KubeClient): Promise<unknown> => client.get(clusterVersionRef, { metadataOnly: true });

function within<T>(ms: number, message: string, work: Promise<T>): Promise<T> {
  const { signal, release } = startDeadline(ms, undefined, message);
  return Promise.race([work, aborted(signal).then(() => Promise.reject<T>(signal.reason))]).finally(release);
}

async function previewUpdate(name: string, context: Context, { source, request, edit }: Job): Promise<DiffRow> {
  const { client, cluster } = context;
  const [head] = historyOf(cluster);
  if (!cluster.inputs.state) return emptyRow(name, "NotInstalled", ["Keelson is not installed"]);
  if (!head) return emptyRow(name, "NotInstalled", ["Keelson has accepted no release yet"]);

  const { image, blockers } = targetIn(cluster.clusterVersion, request);
  if (source === undefined && image === undefined) return { ...emptyRow(name, "Blocked"), blockers };
  // The cluster stores the release that it has accepted, which may never have been in a registry.
  const isAccepted = image === head.image;
  // A name from a cluster must not open a file of this machine.
  if (image && !isAccepted && !isReference(image)) throw new Error(`${image} does not name a registry to pull it from`);
  const report = await buildReport(context, isAccepted ? undefined : (source ?? image), edit);
  // A report lists a failed read and goes on, so it may be of a cluster that has gone away meanwhile.
  if (report.unchecked.length > 0) await isThere(client);

  const { version } = report.to;
  if (request.to && request.to !== version)
    blockers.push({ reason: "NotOffered", message: `the image is version ${version}, not ${request.to}` });
  return rowOf(name, report, blockers);
}
