// The rehearsal from top to bottom: install, update, rest.
import { statSync } from "node:fs";
import type { KubeObject } from "../../api/object.ts";
import type { GivenValues } from "../../desired/values/requested.ts";
import { sleep } from "../../kube/backoff.ts";
import { connect, type KubeClient } from "../../kube/client.ts";
import type { Plan } from "../../rollout/plan/plan.ts";
import type { Sandbox } from "../../sandbox/index.ts";
import { startPlayer } from "../../sandbox/player/player.ts";
import { prepareSandbox } from "../sandbox/prepare.ts";
import { untilAccepted } from "./acceptance.ts";
import { createExisting } from "./existing.ts";
import { fieldFaults, manifestsOf } from "./fields.ts";
import type { Findings, Remark, Subject } from "./findings.ts";
import { Follower, rolloutOf } from "./follow.ts";
import { absentNeeds } from "./needs.ts";
import { type RunningOperator, type Staged, startOperator } from "./operator.ts";
import { writesAtRest } from "./rest.ts";
import { uncalledServers } from "./servers.ts";
import { problemsOf } from "./stuck.ts";

export type Candidate = Subject & Staged & { values: GivenValues };

export type Rehearsal = {
  from: Candidate | undefined;
  to: Candidate;
  existing: KubeObject[];
  profile: string | undefined;
  /** It must keep an audit log. */
  sandbox: Sandbox;
  findings: Findings;
  stop: AbortController;
  onProgress: (line: string) => void;
};

export async function rehearse(rehearsal: Rehearsal): Promise<void> {
  const { from, to, sandbox, profile, findings, stop, onProgress } = rehearsal;
  const { signal } = stop;
  const client = await connect({ kubeconfig: sandbox.kubeconfig }, "keelson-rehearsal", { likeKubectl: true });
  let follower: Follower | undefined;
  const player = await startPlayer(sandbox.kubeconfig, {
    mustExist: (need, user) => follower?.mustExist(need, user) ?? false,
  });
  let operator: RunningOperator | undefined;

  async function restartWith(candidate: Candidate): Promise<RunningOperator> {
    await operator?.stop();
    const onCrash = (error: unknown): void => stop.abort(error);
    return (operator = startOperator(candidate, { kubeconfig: sandbox.kubeconfigFor("operator"), profile, onCrash }));
  }

  async function rollOut(candidate: Candidate): Promise<{ follower: Follower; operator: RunningOperator; plan: Plan }> {
    const report = (remark: Remark): void => findings.add(candidate, remark);
    await operator?.stop();
    follower = new Follower({
      earlier: (candidate === to && from?.release.manifests) || [],
      client,
      player,
      signal,
      report,
    });
    await follower.clearOverrides();
    const started = await restartWith(candidate);
    (await untilAccepted(client, started, signal)).forEach(report);
    return { follower, operator: started, plan: await follower.untilAtRest(started) };
  }

  try {
    await prepare(client, rehearsal);
    onProgress(`Installing ${(from ?? to).release.version}`);
    if (from) {
      await untilStored((await rollOut(from)).operator, signal);
      onProgress(`Updating to ${to.release.version}`);
    }
    const done = await rollOut(to);

    onProgress("Resting, across a restart of the operator");
    const auditLog = sandbox.auditLog ?? "";
    const restsFrom = statSync(auditLog).size;
    const checked = { plan: done.plan, original: to.original, reported: done.follower.omitted, signal };
    const faults = [...(await fieldFaults(client, checked)), ...(await absentNeeds(client, checked, from?.original))];
    for (const remark of [...faults, ...uncalledServers(to.original, manifestsOf(done.plan))]) findings.add(to, remark);
    const plan = await done.follower.untilAtRest(await restartWith(to));
    await operator?.stop();
    for (const remark of await writesAtRest(client, plan, auditLog, restsFrom)) findings.add(to, remark);
  } catch (error) {
    const waits = problemsOf((operator && rolloutOf(operator)?.verdicts) ?? new Map());
    for (const { verdict } of waits.slice(0, 10)) onProgress(`Still waiting: ${verdict.message}`);
    throw error;
  } finally {
    await Promise.all([operator?.stop(), player.stop()]);
    client.close();
  }
}

/** Writes what `keelson install` would, except for the operator's own Deployment. */
async function prepare(client: KubeClient, { from, to, existing, stop: { signal } }: Rehearsal): Promise<void> {
  await createExisting(client, existing, signal);
  const forUpdate = from && { image: to.release.image, after: "", values: to.values };
  await prepareSandbox(client, { values: (from ?? to).values, forUpdate }, signal);
}

/** The next operator reads the earlier release from the cluster, as it has no registry to pull it from. */
async function untilStored(operator: RunningOperator, signal: AbortSignal): Promise<void> {
  while (!operator.parts()?.releases.saved.stored?.length) {
    signal.throwIfAborted();
    await sleep(50, signal);
  }
}
