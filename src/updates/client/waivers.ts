import { sameJson } from "../../api/json.ts";
import { releaseStateRef } from "../../api/kinds.ts";
import type { ReleaseStateSpec } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { editSpec } from "../edit-spec.ts";

type Waivers = NonNullable<ReleaseStateSpec["waivers"]>;

const maxWaivers = 100;

export async function addWaivers(client: KubeClient, checks: string[], digest: string): Promise<void> {
  if (!(await client.discovery.resolve(releaseStateRef)))
    throw new Error("a waiver cannot be stored: the cluster has no ReleaseState API, so Keelson has never run in it");
  await editWaivers(client, (waivers) => {
    const others = waivers.filter((waiver) => waiver.digest !== digest || !checks.includes(waiver.check));
    return [...others, ...[...new Set(checks)].map((check) => ({ check, digest }))].slice(-maxWaivers);
  });
}

/** Without `checks`, all of the digest's. */
export function removeWaivers(client: KubeClient, digest: string, checks?: string[]): Promise<void> {
  return editWaivers(client, (waivers) =>
    waivers.filter((waiver) => waiver.digest !== digest || checks?.includes(waiver.check) === false),
  );
}

async function editWaivers(client: KubeClient, edit: (waivers: Waivers) => Waivers): Promise<void> {
  await editSpec(client, ({ waivers = [] }) => {
    const edited = edit(waivers);
    return sameJson(edited, waivers) ? {} : { waivers: edited };
  });
}
