// The label and annotations that Keelson puts on the objects that it writes.
import type { KubeObject } from "../api/object.ts";

export const fieldManager = "keelson";
/** On every object that Keelson writes, so that it can watch those alone. */
export const managedLabel = "keelson.dev/managed";
export const stampAnnotation = "keelson.dev/applied";
/** Distinguishes a Job from an earlier run with the same name. */
export const attemptAnnotation = "keelson.dev/attempt";
const stampFormat = "1";

/** Records on an object what was last applied to it. It is hashed into stored records, so its keys must not change. */
export type Stamp = {
  /** The manifest's digest. */
  digest: string;
  /** A hash of what the cluster added to the manifest, such as its proxy settings. Usually empty. */
  inputs: string;
  /**
   * A hash of the discrepancies that Keelson's own write left in `managedFields`, such as a field that the server
   * dropped, so that they do not count as drift. Usually empty.
   */
  seal: string;
};

export function formatStamp({ digest, inputs, seal }: Stamp): string {
  return [stampFormat, digest, inputs, seal].join(":");
}

export function stampOf(object: KubeObject | undefined): Stamp | undefined {
  const [format, digest, inputs = "", seal = ""] = object?.metadata.annotations?.[stampAnnotation]?.split(":") ?? [];
  return format === stampFormat && digest ? { digest, inputs, seal } : undefined;
}

/** Whether the object has a stamp, and that names a manifest other than the one with this digest. */
export function holdsOtherManifest(object: KubeObject, digest: string): boolean {
  return (stampOf(object)?.digest ?? digest) !== digest;
}
