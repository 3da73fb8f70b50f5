import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { timestamp } from "../../api/conditions.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import { messageOf } from "../../api/text.ts";
import { parseVersion } from "../../api/versions.ts";
import { nextOpening } from "../../api/windows.ts";
import { ownDeploymentIn } from "../../desired/kept-image.ts";
import { activePause } from "../../desired/settings.ts";
import { waiverDigest, windowsFor } from "../../updates/check-update.ts";
import { addWaivers, removeWaivers } from "../../updates/client/waivers.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { byRelease } from "../../updates/history.ts";
import { resolveTarget } from "../../updates/target.ts";
import { type ClusterOptions, describeCluster, notInstalled, withClient } from "../cluster.ts";
import { type Context, readContext } from "../context.ts";
import { findRefusals } from "../diff/once-accepted.ts";
import { printReport } from "../diff/run.ts";
import { despiteOutage, writeDespiteOutage } from "../outage.ts";
import { say } from "../output.ts";
import { follow } from "../update/run.ts";
import { withdrawValues } from "../update/values.ts";
import { findTarget, NoRollbackError, type RollbackTarget } from "./target.ts";

/** `timeout` is in milliseconds. */
type RollbackOptions = ClusterOptions & {
  dryRun?: boolean;
  fields?: boolean;
  waive?: string[];
  wait?: boolean;
  timeout?: number;
};

export async function runRollback(options: RollbackOptions): Promise<void> {
  const { dryRun, waive = [], wait } = options;
  if (!dryRun && (options.fields || options.output)) throw new Error("--fields and --output go with --dry-run");
  if (dryRun) process.exitCode = 2;
  return withClient(options, async (client) => {
    const context = await despiteOutage(() => readContext(client, {}), say, dryRun ? 0 : undefined);
    if (!context.cluster.inputs.clusterVersion) throw notInstalled(client.credentials.server.origin);
    const target = await findTarget(context, waive).catch((error: unknown) => {
      if (!(error instanceof NoRollbackError)) throw error;
      // The rollback that is to be followed may have completed a moment ago.
      if (wait && error.reason === "AlreadyRolledBack") return say(`Nothing to do: ${error.message}`);
      process.exitCode = 1;
      throw error;
    });
    if (!target) return;
    if (dryRun) return printReport(target.context, { release: target.release, published: true }, options);
    if (!target.isUnderWay) await requireAcceptable(target);
    const requested = await request(context, target, options);
    if (ownDeploymentIn(target.release.manifests, context.namespace))
      say("Keelson itself is not rolled back: its Deployment keeps the image that is running");
    for (const line of delays(target)) say(line);
    if (wait) await follow({ client, options, print: say }, requested, "the rollback");
  });
}

/** The operator checks again. So what cannot be read from here, as in a half-broken cluster, is left to it. */
async function requireAcceptable({ context, release }: RollbackTarget): Promise<void> {
  const refusals = await findRefusals(context, release, (error) =>
    say(`The check for data loss is left to the operator: ${messageOf(error)}`),
  );
  if (refusals.length > 0)
    throw new Error(
      [`the rollback to ${release.version} is refused, and nothing was changed:`, ...refusals].join("\n"),
    );
}

async function request(
  { client, cluster }: Context,
  { entry, isUnderWay }: RollbackTarget,
  { waive = [], timeout }: RollbackOptions,
): Promise<ClusterVersion> {
  const { clusterVersion, rawSpec } = cluster;
  const [history, { version, image }] = [historyOf(cluster), entry];
  const from = byRelease(history)[isUnderWay ? 1 : 0]?.version;
  const verb = isUnderWay ? "Already rolling back" : "Rolling back";
  say(`${verb} ${describeCluster(client)} from ${from} to ${version} (${image})`);

  const digest = waiverDigest(cluster.status, entry) ?? "";
  if (!isUnderWay) await despiteOutage(() => removeWaivers(client, digest), say);
  if (waive.length > 0) await despiteOutage(() => addWaivers(client, waive, digest), say);
  if (waive.length > 0) say(`Waived: ${waive.join(", ")}`);

  const before = resolveTarget(rawSpec.desiredUpdate, clusterVersion.status);
  const isOther =
    before.kind === "target" ? ![image, history[0]?.image].includes(before.image) : before.kind !== "none";
  if (isUnderWay && !isOther) return clusterVersion;
  // Both mean no force. A repeated request takes the other, since only a new generation gets a new answer.
  const force = rawSpec.desiredUpdate?.force === false ? null : false;
  const desiredUpdate = { version: parseVersion(version) ? version : "", image, force, architecture: "", mode: null };
  const patch = () => client.patch(clusterVersionRef, { spec: { desiredUpdate } });
  const requested = parseClusterVersion(await writeDespiteOutage(patch, say, timeout));
  if (isOther) {
    say(`This replaces the request for ${rawSpec.desiredUpdate?.version || rawSpec.desiredUpdate?.image}`);
    await despiteOutage(() => withdrawValues(client), say);
  }
  return requested;
}

function delays({ context: { cluster }, entry, isUnderWay }: RollbackTarget): string[] {
  const now = Date.now();
  const pause = activePause(cluster.spec, now);
  const opening = isUnderWay ? now : nextOpening(windowsFor(cluster, entry), now);
  const window = opening === undefined ? "a maintenance window" : `the maintenance window at ${timestamp(opening)}`;
  return [
    ...(pause ? [`Updates are paused, and that holds the rollback too, until "keelson resume": ${pause.reason}`] : []),
    ...(opening === now ? [] : [`It waits for ${window}. To start now: keelson windows --clear`]),
  ];
}
