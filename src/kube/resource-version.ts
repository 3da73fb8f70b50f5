import type { KubeObject } from "../api/object.ts";

export const versionOf = (object: KubeObject | undefined): string | undefined => object?.metadata.resourceVersion;

/** Versions are integers on every server that stores in etcd. Any others compare as unknown, which is `false`. */
export function isNewer(a: string | undefined, b: string | undefined): boolean {
  return /^\d+$/.test(a ?? "") && /^\d+$/.test(b ?? "") && BigInt(a ?? 0) > BigInt(b ?? 0);
}
