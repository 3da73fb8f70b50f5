import { lstatSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JsonObject } from "../../../api/json.ts";
import { annotations, monitorManifestName, podKey } from "../names.ts";
import { compareTries, type Try } from "../pod-marks.ts";
import { type Bundle, type Folder, render, writeFolders } from "./bundles.ts";
import { type Certs, writeCerts } from "./certs.ts";
import { type DiskPlaces, manifestContent, parseManifest, PodDisk, stamped } from "./disk.ts";
import { ensureFolder, inside, remove, replaceFile, syncFolder } from "./files.ts";

export type Installation = DiskPlaces &
  Try & {
    nodeName: string;
    bundles: Bundle[];
    certs?: Certs;
    /** A revision that the operator has seen Ready on this node. */
    lastKnownGood?: number;
  };

/**
 * Writes a revision and hands its pods to the kubelet. All input is checked before the first write, and the last write
 * is the rename of the live manifest, so a kill leaves the node on the old revision or the new one.
 */
export async function install(installation: Installation, signal: AbortSignal): Promise<void> {
  const { revision, attempt, certs, lastKnownGood } = installation;
  const disk = new PodDisk(installation);
  const folders = installation.bundles.map((bundle) => render(bundle, installation));
  const certFolders = certs?.bundles.map((bundle) => render(bundle, installation)) ?? [];
  const manifests = manifestsIn(folders, installation.pod, disk.manifestName);

  await disk.locked(signal, () => {
    const live = disk.liveMarks();
    if (live.origin.revision > revision)
      throw new Error(`giving way: revision ${live.origin.revision} has already been installed on this node`);
    const order = compareTries(live.origin, installation);
    // This installer's pod was made anew after the node had moved past this try.
    if (order > 0 || (order === 0 && live.fallback)) return;

    storeRevision(disk, revision, folders, manifests);
    if (certs) writeCerts(certs.dir, certFolders, installation.pod);
    // A revision can be replaced before its startup monitor has had the time to vouch for it.
    if (manifests.has(monitorManifestName(disk.name)) && live.revision === lastKnownGood && !live.fallback)
      disk.markGood(lastKnownGood);
    const marks: Record<string, string> = attempt > 0 ? { [annotations.attempt]: String(attempt) } : {};
    for (const [name, pod] of manifests) disk.publish(name, stamped(pod, marks));
  });
}

/** By file name, with the operand last: its startup monitor must be in place before it. */
function manifestsIn(folders: Folder[], pod: string, manifestName: string): Map<string, JsonObject> {
  const files = folders.find(({ group, name }) => group === "configmaps" && name === pod)?.files;
  const read = (key: string): JsonObject => {
    const manifest = parseManifest(files?.get(key)?.bytes.toString() ?? "");
    if (!manifest) throw new Error(`configmap/${pod} must hold a Pod, as JSON, under the key ${key}`);
    return stamped(manifest, {});
  };
  const others = [...(files?.keys() ?? [])].filter((key) => key.endsWith("-pod.yaml") && key !== manifestName);
  return new Map([...others.map((key) => [key, read(key)] as const), [manifestName, read(podKey)]]);
}

/** A new folder appears whole, by one rename. One that exists may be mounted by a running pod, so it is mended in place. */
function storeRevision(disk: PodDisk, revision: number, folders: Folder[], manifests: Map<string, JsonObject>): void {
  const [staging, destination] = [disk.staging(), disk.revisionDir(revision)];
  const scratch = join(staging, "file");
  const exists = lstatSync(destination, { throwIfNoEntry: false })?.isDirectory();
  const root = exists ? destination : ensureFolder(staging, "revision");
  writeFolders(root, folders, scratch);
  for (const [name, pod] of manifests) replaceFile(inside(root, name), manifestContent(pod), scratch);
  syncFolder(root);
  if (!exists) {
    remove(destination);
    renameSync(root, destination);
  }
  syncFolder(dirname(destination));
}
