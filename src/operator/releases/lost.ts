import type { HistoryEntry } from "../../api/cluster-version.ts";
import { releaseLostReason, type StoredRelease } from "../../api/release-state.ts";
import { seedDigest } from "../../release/store/secrets.ts";
import { uploadDigest } from "../../release/store/uploads.ts";
import { isSameRelease } from "../../updates/history.ts";
import { forgetCommand } from "../forgotten.ts";
import type { NewProblem } from "../status/problems.ts";

/** For a release whose stored copy is lost, and that cannot be pulled again. */
export function lostReleaseProblem(lost: StoredRelease, [head]: readonly HistoryEntry[]): NewProblem {
  const { version, image } = lost;
  const fromFile = isSameRelease(lost, head) ? "Run" : "To go back to it, run";
  const remedy = seedDigest(image)
    ? 'Run "keelson install" with the files that it came from'
    : uploadDigest(image)
      ? `${fromFile} "keelson update" with the file that it came from`
      : `Make ${image} available to pull`;
  const effect = isSameRelease(lost, head)
    ? `nothing is repaired. ${remedy}, or update to another release`
    : `nothing can be repaired or rolled back to it. ${remedy}, or give it up: ${forgetCommand(version)}`;
  return { reason: releaseLostReason, message: `the stored copy of ${version} is missing or damaged, so ${effect}` };
}
