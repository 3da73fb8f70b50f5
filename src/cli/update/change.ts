import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import type { JsonObject } from "../../api/json.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isCompleted } from "../../updates/history.ts";
import { resolveTarget } from "../../updates/target.ts";
import { describeCluster } from "../cluster.ts";
import { despiteOutage, writeDespiteOutage } from "../outage.ts";
import { acceptedRisks, chooseTarget, digestInName, type UpdateOptions } from "./request.ts";
import { addWaivers, removeWaivers } from "./waivers.ts";

export function asksForChange({ to, toImage, clear, channel, acceptRisk }: UpdateOptions): boolean {
  return [to, toImage, clear, channel, acceptRisk].some((option) => option !== undefined);
}

/** Writes what the options ask for, once all of it has been checked. */
export async function changeRequest(
  client: KubeClient,
  before: ClusterVersion,
  options: UpdateOptions,
  tell: (line: string) => void,
): Promise<ClusterVersion> {
  const { channel, clear, waive, force = false, acceptRisk } = options;
  const patch = async (spec: JsonObject, dryRun = false): Promise<ClusterVersion> =>
    parseClusterVersion(await client.patch(clusterVersionRef, { spec }, { dryRun }));
  const write = (spec: JsonObject): Promise<ClusterVersion> =>
    writeDespiteOutage(() => patch(spec), tell, options.timeout);
  const { desired, history } = before.status;
  const target = chooseTarget(before, options);
  const digest = digestInName(target?.image);
  if (waive && !digest) throw new Error("--waive needs a release named by digest, so that it holds for no other");

  const risks = acceptedRisks(before, options).map((name) => ({ name }));
  const accepting = risks.length > 0 ? { acceptRisks: risks } : undefined;
  // Every field is stated, or a merge would carry `force` or `mode` over from the last request.
  const request = target && { ...target, force, architecture: "", mode: null, ...accepting };
  const spec = {
    channel: channel === "" ? null : channel,
    desiredUpdate: clear ? null : (request ?? (acceptRisk && accepting)),
  };
  const preview = await despiteOutage(() => patch(spec, true), tell);
  if (acceptRisk && !target && !preview.spec.desiredUpdate?.acceptRisks)
    throw new Error("this cluster's ClusterVersion cannot store accepted risks: use --accept-risk together with --to");

  tell(`Changing ${describeCluster(client)}`);
  if (waive && digest) await despiteOutage(() => addWaivers(client, waive, digest), tell);
  // A request that is made again gets a generation of its own, or the answer to the last one would pass for its answer.
  if (target && target.image !== desired?.image && preview.metadata.generation === before.metadata.generation)
    await write({ desiredUpdate: null });
  const after = await write(spec);

  if (channel !== undefined) tell(channel ? `The channel is ${channel}` : "No channel is set");
  if (channel && desired?.channels && !desired.channels.includes(channel))
    tell(`Warning: ${desired.version} is known to be only in ${desired.channels.join(", ")}`);
  if (acceptRisk) tell(`Accepted risks: ${risks.map(({ name }) => name).join(", ")}`);
  if (waive) tell(`Waived for ${digest}: ${waive.join(", ")}`);
  if (force) tell("Warning: --force skips the signature check and every precondition");
  if (target) tell(`Requested ${target.version ? `${target.version} (${target.image})` : target.image}`);
  if (clear) {
    tell(before.spec.desiredUpdate ? "The request is withdrawn" : "There was no request");
    if (desired && history?.[0] && !isCompleted(history[0]))
      tell(`${desired.version} had been accepted, and is still being applied`);
    const withdrawn = resolveTarget(before.spec.desiredUpdate, before.status);
    const waived = withdrawn.kind === "target" && digestInName(withdrawn.image);
    if (waived) await despiteOutage(() => removeWaivers(client, waived), tell);
  }
  return after;
}
