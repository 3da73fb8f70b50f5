import { releaseStateRef } from "../../api/kinds.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import { printable } from "../../api/text.ts";
import { connect } from "../../kube/client.ts";
import { componentNames } from "../control/components.ts";
import type { Candidate } from "./candidates.ts";
import { choiceIn } from "./contexts.ts";

/** A shell is waiting, so a cluster that does not answer at once offers nothing. */
const timeoutMs = 2_000;

export async function componentCandidates(words: string[]): Promise<Candidate[]> {
  const client = await connect(choiceIn(words));
  const timer = setTimeout(() => client.close(), timeoutMs);
  try {
    const names = componentNames(parseReleaseState(await client.get(releaseStateRef)).status);
    return names.filter((name) => name.startsWith(words.at(-1) ?? "")).map((name) => ({ word: printable(name) }));
  } finally {
    clearTimeout(timer);
    client.close();
  }
}
