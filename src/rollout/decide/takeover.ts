// The verdicts on what a takeover holds back. Both block nothing.
import { restartNotAllowed } from "../../api/restarts.ts";
import { truncate } from "../../api/text.ts";
import type { Step } from "../plan/plan.ts";
import { tolerated, type Verdict } from "../readiness/verdict.ts";
import { allowRestartCommand } from "../remedies.ts";

export function heldWorkload(step: Step, fields: readonly string[]): Verdict {
  const changed = truncate(fields.join(", "), 500);
  return held(step, `differs from the release at ${changed}, and is not repaired because its pods would restart`);
}

export function heldJob(step: Step): Verdict {
  return held(step, "had been cleaned up before the takeover, and is not run again");
}

function held({ key, manifest }: Step, what: string): Verdict {
  const remedy = allowRestartCommand(manifest.ref);
  return { ...tolerated(restartNotAllowed, `${key} ${what}. To allow that: ${remedy}`), remedy };
}
