import { join } from "node:path";
import { type Bundle, type Folder, render, writeFolders } from "./bundles.ts";
import { type DiskPlaces, emptyStaging, PodDisk } from "./disk.ts";

export type Certs = { dir: string; bundles: Bundle[] };

/** A running pod has these folders mounted, so each file is replaced in place. */
export function writeCerts(dir: string, folders: Folder[], pod: string): void {
  writeFolders(dir, folders, join(emptyStaging(dir, pod), "file"));
}

/** Brings the certificates up to date under the pod that is running, and touches nothing else. */
export function syncCerts(sync: DiskPlaces & { nodeName: string; certs: Certs }, signal: AbortSignal): Promise<void> {
  const { nodeName, certs, pod } = sync;
  const disk = new PodDisk(sync);
  return disk.locked(signal, () => {
    const { revision } = disk.liveMarks();
    const folders = certs.bundles.map((bundle) => render(bundle, { revision, nodeName }));
    writeCerts(certs.dir, folders, pod);
  });
}
