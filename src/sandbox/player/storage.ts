// Plays the volume binder, a provisioner for every storage class, and the StatefulSet controller's care of its claims.
import { isJsonObject, type JsonObject, numberAt, objectsAt, sameJson, stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KubeObject, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { createIfMissing, patchStatus } from "./writes.ts";

const classOf = (storage: JsonObject): string => stringAt(storage, "spec", "storageClassName") ?? "";

/** The names of the storage classes that a claim, or a StatefulSet's claims, must be provisioned from. */
export function storageClassesOf(object: KubeObject): string[] {
  const claims = [object, ...objectsAt(object, "spec", "volumeClaimTemplates")];
  return claims.flatMap((claim) => (!stringAt(claim, "spec", "volumeName") && classOf(claim)) || []);
}

/** Binds a claim to the volume that it names, or to a free one of its class, or to a new one. Returns whether it wrote. */
export async function bindClaim(client: KubeClient, claim: KubeObject, volumes: KubeObject[]): Promise<boolean> {
  const capacity = { storage: valueAt(claim, "spec", "resources", "requests", "storage") };
  const accessModes = valueAt(claim, "spec", "accessModes");
  const status = { phase: "Bound", accessModes, capacity };
  if (stringAt(claim, "status", "phase") === "Bound") {
    if (sameJson(valueAt(claim, "status", "capacity"), capacity)) return false;
    return Boolean(await patchStatus(client, claim, status));
  }
  const { uid, resourceVersion } = claim.metadata;
  const named = stringAt(claim, "spec", "volumeName");
  const holderOf = (volume: KubeObject): string | undefined => stringAt(volume, "spec", "claimRef", "uid");
  const isFree = (volume: KubeObject): boolean =>
    !valueAt(volume, "spec", "claimRef") && classOf(volume) === classOf(claim);
  const found = named
    ? volumes.find(({ metadata }) => metadata.name === named)
    : (volumes.find((volume) => holderOf(volume) === uid) ?? volumes.find(isFree));
  // The named volume may be yet to come, and must not be made up.
  if (named && !found) return false;
  const claimRef = { ...refOf(claim), uid };
  const name = found?.metadata.name ?? `pvc-${uid}`;
  const source = { hostPath: { path: "/played" }, persistentVolumeReclaimPolicy: "Delete" };
  const spec = { ...source, capacity, accessModes, claimRef, storageClassName: classOf(claim) };
  const volume = found
    ? await client.patch(refOf(found), {
        metadata: { resourceVersion: found.metadata.resourceVersion },
        spec: { claimRef },
      })
    : await createIfMissing(client, { ...kinds.volume, metadata: { name }, spec });
  if (volume) await patchStatus(client, volume, { phase: "Bound" });
  const bound = await client.patch(refOf(claim), { metadata: { resourceVersion }, spec: { volumeName: name } });
  return Boolean(await patchStatus(client, bound, status));
}

/** Deletes or releases the volume of a claim that has gone. */
export async function reclaimVolume(client: KubeClient, claim: KubeObject): Promise<void> {
  const name = stringAt(claim, "spec", "volumeName");
  const volume = name ? await client.get({ ...kinds.volume, name }) : undefined;
  if (!volume || stringAt(volume, "spec", "claimRef", "uid") !== claim.metadata.uid) return;
  if (stringAt(volume, "spec", "persistentVolumeReclaimPolicy") === "Delete") await client.delete(refOf(volume));
  else await patchStatus(client, volume, { phase: "Released" });
}

/** Gives each replica its claims, and follows `persistentVolumeClaimRetentionPolicy`. */
export async function syncClaims(client: KubeClient, set: KubeObject): Promise<void> {
  const { name, namespace, uid = "" } = set.metadata;
  const deletes = (when: string): boolean =>
    stringAt(set, "spec", "persistentVolumeClaimRetentionPolicy", when) === "Delete";
  const start = numberAt(set, "spec", "ordinals", "start") ?? 0;
  const end = start + (numberAt(set, "spec", "replicas") ?? 1);
  const owner = deletes("whenDeleted") ? [{ ...kinds.statefulSet, name, uid, controller: true }] : [];
  for (const template of objectsAt(set, "spec", "volumeClaimTemplates")) {
    const prefix = `${stringAt(template, "metadata", "name")}-${name}-`;
    const labels = [valueAt(template, "metadata", "labels"), valueAt(set, "spec", "selector", "matchLabels")]
      .flatMap((each) => (isJsonObject(each) ? Object.entries(each) : []))
      .flatMap(([key, value]) => (typeof value === "string" ? [[key, value] as const] : []));
    for (let ordinal = start; ordinal < end; ordinal++) {
      const metadata = { name: prefix + ordinal, namespace, labels: Object.fromEntries(labels) };
      await createIfMissing(client, { ...kinds.claim, metadata, spec: template["spec"] });
    }
    for (const claim of (await client.list({ ...kinds.claim, namespace })).items) {
      const suffix = claim.metadata.name.startsWith(prefix) ? claim.metadata.name.slice(prefix.length) : "";
      if (!/^\d+$/.test(suffix)) continue;
      const { ownerReferences: owners = [] } = claim.metadata;
      const wanted = [...owners.filter((one) => one.uid !== uid), ...owner];
      if (deletes("whenScaled") && (Number(suffix) < start || Number(suffix) >= end)) await client.delete(refOf(claim));
      // Without a resourceVersion, since the binder is writing to a new claim too.
      else if (wanted.length !== owners.length)
        await client.patch(refOf(claim), { metadata: { ownerReferences: wanted } });
    }
  }
}
