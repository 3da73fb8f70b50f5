import { releaseStateRef } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import {
  parseReleaseState,
  type ReleaseState,
  type ReleaseStateSpec,
  type Suspension,
} from "../../api/release-state.ts";
import { activeSuspensions, driftUnder, suspendedName, suspensionOf } from "../../api/suspensions.ts";
import { activePause } from "../../desired/settings.ts";
import { repairText } from "../../explain/overview/text.ts";
import { resumeCommand } from "../../explain/suspensions.ts";
import type { KubeClient } from "../../kube/client.ts";
import { editSpec } from "../../updates/edit-spec.ts";
import { type ClusterOptions, withKeelson } from "../cluster.ts";
import { oneLine, say } from "../output.ts";
import { requireComponent } from "./components.ts";
import { confirmedStatus } from "./confirm.ts";

type Choice = { component?: string; suspensions?: boolean };
type ResumeOptions = ClusterOptions & { suspensions?: boolean; timeout: number };
type Ending = { endsPause: boolean; ended: Suspension[]; remaining: Suspension[] };

/** With no choice, it ends one thing. A pause comes first: whoever ends it may not know of a suspension. */
export function endingOf(spec: ReleaseStateSpec, { component, suspensions }: Choice, now: number): Ending {
  const active = activeSuspensions(spec, now);
  const ending = (ended: Suspension[], endsPause = false): Ending => ({
    endsPause,
    ended,
    remaining: active.filter((one) => !ended.includes(one)),
  });
  if (suspensions) return ending(active);
  if (component === undefined && spec.pause) return ending([], true);
  if (component === undefined && active.length <= 1) return ending(active);
  const named = active.filter((one) => one.component === component);
  if (named.length > 0) return ending(named);
  const names = active.map(suspendedName).join(", ");
  if (component === undefined) throw new Error(`${names} are suspended: name one, or end all with --suspensions`);
  if (suspensionOf(active, component))
    throw new Error(`everything is suspended, and ${component} cannot be resumed alone`);
  return ending([]);
}

export async function runResume(component: string | undefined, options: ResumeOptions): Promise<void> {
  if (component !== undefined && options.suspensions) throw new Error("give a component or --suspensions, not both");
  const [choice, now] = [{ component, suspensions: options.suspensions }, Date.now()];
  await withKeelson(options, async (client) => {
    const { spec, status } = parseReleaseState(await client.get(releaseStateRef));
    // A suspended component may have left the release.
    if (component !== undefined && !spec.suspensions?.some((one) => one.component === component))
      requireComponent(component, status);
    const before = await editSpec(client, (current) => {
      const { endsPause, remaining } = endingOf(current, choice, now);
      return { ...(endsPause && { pause: undefined }), suspensions: remaining.length > 0 ? remaining : undefined };
    });
    const ending = endingOf(before.spec, choice, now);
    const { endsPause, ended, remaining } = ending;
    const { pause } = before.spec;
    if (endsPause) say(`Ended the pause "${pause?.reason}".`);
    else if (ended.length > 0) await tellRepairs(client, before, ending, options.timeout);
    else if (component !== undefined) say(`${component} was not suspended.`);
    else say(options.suspensions ? "Nothing was suspended." : "Updates were not paused, and nothing was suspended.");
    const after = { pause: endsPause ? undefined : pause, suspensions: remaining };
    for (const one of remaining)
      say(
        `Still suspended: ${suspendedName(one)} ("${oneLine(one.reason)}"). To end that: ${resumeCommand(one, after)}`,
      );
    if (activePause(after, now)) say("Updates are still paused. To end that: keelson resume");
  });
}

async function tellRepairs(client: KubeClient, before: ReleaseState, ending: Ending, timeoutMs: number): Promise<void> {
  const { ended, remaining } = ending;
  for (const one of ended) say(`Ended the suspension of ${suspendedName(one)} ("${oneLine(one.reason)}").`);
  const isInForce = ({ suspensions = [] }: ReleaseState["status"]): boolean =>
    suspensions.some(({ component }) => ended.some((one) => one.component === component));
  // The operator's own list is used, because the report from before may lack the last second's changes.
  const status = isInForce(before.status) && (await confirmedStatus(client, timeoutMs, (one) => !isInForce(one)));
  const reported = { drift: driftUnder(before.status.rollout?.verdicts ?? [], ended, remaining), omitted: 0 };
  const { drift, omitted } = (status && status.resumed) || reported;
  if (!status) say('The operator has not confirmed that, so the following may be out of date: see "keelson explain".');
  say(drift.length > 0 ? "Keelson now repairs:" : "No drift is due for repair.");
  for (const one of drift) say(`  ${oneLine(`${objectKey(one.object)}, ${repairText(one)}`, 1000)}`);
  if (omitted > 0) say(`  and ${omitted} more`);
}
