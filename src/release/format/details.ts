import type { ReleaseRef } from "../../api/cluster-version.ts";
import { type Json, stringAt } from "../../api/json.ts";

export const channelsKey = "io.openshift.upgrades.graph.release.channels";
const architectureKey = "release.openshift.io/architecture";
export const multiMetadata = { [architectureKey]: "multi" };

/** Reads the `metadata` of a release, or of its node in the update graph. Invalid keys are ignored, as upstream does. */
export function releaseDetails(metadata: Json | undefined): Pick<ReleaseRef, "url" | "channels" | "architecture"> {
  const url = stringAt(metadata, "url");
  const listed = stringAt(metadata, channelsKey)?.split(",") ?? [];
  const channels = [...new Set(listed.map((name) => name.trim()).filter(Boolean))].toSorted();
  return {
    ...(url && { url }),
    ...(channels.length > 0 && { channels }),
    ...(stringAt(metadata, architectureKey) === "multi" && { architecture: "Multi" }),
  };
}
