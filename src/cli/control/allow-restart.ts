import { releaseStateRef } from "../../api/kinds.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import { restartName, restartNotAllowed } from "../../api/restarts.ts";
import type { ClusterChoice } from "../../kube/credentials.ts";
import { editSpec } from "../../updates/edit-spec.ts";
import { withKeelson } from "../cluster.ts";
import { say } from "../output.ts";

/** Only what is held back can be allowed, so that consent is to something that has been shown. */
export function runAllowRestart(names: string[], options: ClusterChoice): Promise<void> {
  return withKeelson(options, async (client) => {
    const { spec, status } = parseReleaseState(await client.get(releaseStateRef));
    const held = status.rollout?.verdicts.filter(({ reason }) => reason === restartNotAllowed) ?? [];
    if (names.length === 0)
      return say(held.map(({ message }) => message).join("\n") || "The takeover holds nothing back.");
    const heldNames = held.map(({ object }) => restartName(object));
    const unknown = names.find((name) => !heldNames.includes(name) && !spec.allowedRestarts?.includes(name));
    if (unknown) throw new Error(`${unknown} is not held back. What is: ${heldNames.join(", ") || "nothing"}`);
    await editSpec(client, ({ allowedRestarts = [] }) => ({
      allowedRestarts: [...new Set([...allowedRestarts, ...names])],
    }));
    for (const name of names) say(`${name} may restart.`);
  });
}
