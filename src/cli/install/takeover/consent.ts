import { isKind, kinds } from "../../../api/kinds.ts";
import { restartName } from "../../../api/restarts.ts";
import { shellWord } from "../../../api/text.ts";
import { oneLine, say } from "../../output.ts";
import { confirm, isInteractive } from "../../prompt.ts";
import { refusal, type Restart } from "./preview.ts";

/** Shows the restarts, and returns their names once each is allowed: by `allowed`, or else by an answer on a terminal. */
export async function getConsent(restarts: Restart[], allowed: string[]): Promise<string[]> {
  const names = restarts.map(({ object }) => restartName(object));
  say(restarts.length > 0 ? "The takeover restarts these:" : "The takeover restarts no pod, and runs no Job.");
  for (const { object, fields } of restarts) {
    const changed = fields.filter((path) => path.startsWith("spec.")).join(", ");
    say(`  ${restartName(object)}: ${isKind(object, kinds.job) ? "runs again" : oneLine(changed)}`);
  }
  if (names.every((name) => allowed.includes(name))) return names;
  say('To keep a field as it is, and so avoid the restart, first run "keelson exempt".');
  if (!isInteractive()) {
    const flags = names.map((name) => shellWord(`--allow-restart=${name}`)).join(" ");
    throw refusal(`that needs your consent. Run this on a terminal, or with: ${flags}`);
  }
  if (!(await confirm("Go on?"))) throw refusal("the restarts were not allowed");
  return names;
}
