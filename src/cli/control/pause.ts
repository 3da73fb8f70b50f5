import type { RolloutReport } from "../../api/rollout-report.ts";
import { modeTraits } from "../../explain/modes.ts";
import { editSpec } from "../../updates/edit-spec.ts";
import { say } from "../output.ts";
import { type ClusterOptions, withKeelson } from "../cluster.ts";
import { type ExpiryOptions, reasonOf, untilOf } from "./options.ts";

type PauseOptions = ClusterOptions & ExpiryOptions & { reason: string; beforeRunLevel?: string };

export async function pause(options: PauseOptions): Promise<void> {
  const { beforeRunLevel } = options;
  const [reason, until] = [reasonOf(options), untilOf(options)];
  await withKeelson(options, async (client) => {
    const { spec, status } = await editSpec(client, () => ({ pause: { reason, until, beforeRunLevel } }));
    if (spec.pause && spec.pause.reason !== reason) say(`Replaced the pause "${spec.pause.reason}".`);
    const ending = until ? `until ${until}` : 'until "keelson resume"';
    say(`Paused ${ending}. ${effectOf(status.rollout, beforeRunLevel)}`);
    say('Repair goes on, so changes by hand are still undone. To stop that too, use "keelson suspend".');
  });
}

function effectOf(rollout: RolloutReport | undefined, level: string | undefined): string {
  const mode = rollout && modeTraits[rollout.mode];
  if (!rollout || !mode?.isUpdating) {
    const next = `The next update stops before ${level ? `run level ${level}` : "its first change"}.`;
    return mode?.isInstalling ? `The install is not held, and goes on. ${next}` : next;
  }
  const update = `The update to ${rollout.version}`;
  const ahead = rollout.levels.filter(({ startedAt }) => !startedAt).map(({ runLevel }) => Number(runLevel));
  if (ahead.length === 0) return `${update} has begun its last run level, and may complete.`;
  if (!level) return `${update} stops at its next barrier.`;
  if (ahead.includes(Number(level))) return `${update} stops before run level ${level}.`;
  return `${update} has no run level ${level} ahead, so it stops at the nearest barrier.`;
}
