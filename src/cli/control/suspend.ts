import { sameJson } from "../../api/json.ts";
import { releaseStateRef } from "../../api/kinds.ts";
import { maxSuspensions, parseReleaseState, type Suspension } from "../../api/release-state.ts";
import { activeSuspensions, suspendedName } from "../../api/suspensions.ts";
import { modeTraits } from "../../explain/modes.ts";
import { resumeCommand, suspensionViews } from "../../explain/suspensions.ts";
import type { KubeClient } from "../../kube/client.ts";
import { editSpec } from "../../updates/edit-spec.ts";
import { type ClusterOptions, withKeelson } from "../cluster.ts";
import { printResult, say } from "../output.ts";
import { suspensionLines } from "../status/suspensions.ts";
import { requireComponent } from "./components.ts";
import { confirmedStatus } from "./confirm.ts";
import { type ExpiryOptions, reasonOf, untilOf } from "./options.ts";

type SuspendOptions = ClusterOptions & ExpiryOptions & { reason?: string; timeout: number };

export async function runSuspend(component: string | undefined, options: SuspendOptions): Promise<void> {
  if ([component, options.reason, options.for, options.until].every((given) => given === undefined))
    return withKeelson(options, (client) => list(client, options));
  if (options.reason === undefined) throw new Error("say why with --reason, for whoever finds it suspended");
  const suspension = { component, reason: reasonOf(options), since: new Date().toISOString(), until: untilOf(options) };
  await withKeelson(options, (client) => suspend(client, suspension, options));
}

async function list(client: KubeClient, { output }: ClusterOptions): Promise<void> {
  const state = parseReleaseState(await client.get(releaseStateRef));
  const suspensions = suspensionViews(state, state.status.rollout?.verdicts ?? [], Date.now());
  await printResult(output, { suspensions }, () => suspensionLines(suspensions).join("\n") || "Nothing is suspended.");
}

async function suspend(client: KubeClient, suspension: Suspension, options: SuspendOptions): Promise<void> {
  const { component, until } = suspension;
  if (component !== undefined) requireComponent(component, parseReleaseState(await client.get(releaseStateRef)).status);
  const { spec } = await editSpec(client, (current) => {
    const others = activeSuspensions(current, Date.now()).filter((one) => one.component !== component);
    if (others.length >= maxSuspensions) throw new Error(`at most ${maxSuspensions} suspensions can be in force`);
    return { suspensions: [...others, suspension] };
  });
  const name = suspendedName(suspension);
  const status = await confirmedStatus(client, options.timeout, ({ suspensions = [] }) =>
    suspensions.some((one) => sameJson(one, suspension)),
  );
  if (!status)
    throw new Error(
      `the suspension of ${name} is saved, but the operator has not confirmed it, and may still undo a change. ` +
        '"keelson suspend" shows when it has, and "keelson explain" whether it is running',
    );
  if (options.output) return list(client, options);
  const replaced = activeSuspensions(spec, Date.now()).find((one) => one.component === component);
  if (replaced) say(`Replaced the suspension "${replaced.reason}".`);
  const command = `"${resumeCommand(suspension, spec)}"`;
  say(`Suspended ${name} until ${until ? `${until}, or ${command}` : command}. Keelson leaves its objects alone.`);
  if (status.rollout && modeTraits[status.rollout.mode].isRollingOut)
    say(`The rollout of ${status.rollout.version} waits where it has to change them, or finds them changed.`);
  else say(component ? "An update waits where it has to change them." : "No update starts meanwhile.");
}
