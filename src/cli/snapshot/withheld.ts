import { withheldTexts } from "../../desired/values/accepted.ts";
import { leaseRefIn } from "../../explain/lease.ts";
import { parseSnapshot } from "../../explain/parse-snapshot.ts";
import type { Snapshot } from "../../explain/snapshot.ts";
import type { KubeClient } from "../../kube/client.ts";
import { readAccepted } from "../values/accepted.ts";

/** The secret values that the release has outside Secrets. A chart may put one in any field, so only its text finds it. */
export async function readWithheld(client: KubeClient, snapshot: Snapshot): Promise<string[]> {
  if (!parseSnapshot(snapshot).releaseState?.status.values) return [];
  const accepted = await readAccepted(client, leaseRefIn(snapshot).namespace ?? "default");
  return accepted ? withheldTexts(accepted) : [];
}
