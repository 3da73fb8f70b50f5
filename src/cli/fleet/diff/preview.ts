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
import { digestInName } from "../../../updates/client/validate.ts";
import { historyOf } from "../../../updates/cluster-state.ts";
import type { Loader } from "../../diff/loader.ts";
import { type Context, readContext, type ReleaseFlags } from "../../context.ts";
import { buildReport } from "../../diff/report.ts";
import { unpublishedImage } from "../../release/source.ts";
import type { ValueEdit } from "../../values/flags.ts";
import { readCluster } from "../update/reading.ts";
import { type DiffRow, emptyRow, rowOf } from "./result.ts";
import { targetIn } from "./target.ts";

/** `path` is set if the release is a folder or a file. */
export type Job = {
  path: string | undefined;
  goal: Goal;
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

async function previewUpdate(name: string, context: Context, { path, goal, edit }: Job): Promise<DiffRow> {
  const { client, cluster } = context;
  const [head] = historyOf(cluster);
  if (!cluster.inputs.state) return emptyRow(name, "NotInstalled", ["Keelson is not installed"]);
  if (!head) return emptyRow(name, "NotInstalled", ["Keelson has accepted no release yet"]);

  // A folder has no digest to tell it from the cluster's release of that version.
  const isRebuilt = goal.toImage === unpublishedImage && goal.to === head.version;
  const target = targetIn(name, await readCluster(client), isRebuilt ? { ...goal, toImage: head.image } : goal);
  if ("verdict" in target) return target;
  const { image, blockers } = target;
  // The cluster stores the release that it has accepted, which may never have been in a registry.
  const source = path ?? (image === head.image ? undefined : image);
  // A name from a cluster must not open a file of this machine.
  if (source && !path && !isReference(source)) throw new Error(`${image} does not name a registry to pull it from`);
  const added = goal.waive?.map((check) => ({ check, digest: digestInName(image) ?? "" })) ?? [];
  const spec = { ...cluster.spec, waivers: [...(cluster.spec.waivers ?? []), ...added] };
  const report = await buildReport({ ...context, cluster: { ...cluster, spec } }, source, edit);
  // A report lists a failed read and goes on, so it may be of a cluster that has gone away meanwhile.
  if (report.unchecked.length > 0) await isThere(client);

  const { version } = report.to;
  if (goal.to !== version)
    blockers.push({ reason: "NotOffered", message: `the image is version ${version}, not ${goal.to}` });
  return rowOf(name, report, blockers);
}
