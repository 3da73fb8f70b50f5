// Bytes that belong to a digest, cut into numbered Secrets. They are Secrets because a release may contain Secrets.
import { stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KubeObject, refOf } from "../../api/object.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { writeEnsuringNamespace } from "../../kube/namespace.ts";

/** `type` carries the version of the format. The value of `label` is the digest's ID. */
export type PartsFormat = { type: string; label: string; prefix: string };

/** A Secret holds a mebibyte at most. */
const partBytes = 900 * 1024;

export const idOf = (digest: string): string => digest.slice(digest.indexOf(":") + 1).slice(0, 20);
export const idIn = ({ label }: PartsFormat, part: KubeObject): string => part.metadata.labels?.[label] ?? "";

/** Without `digest`, the parts of all. */
export function selectParts({ type, label }: PartsFormat, namespace: string, digest?: string): Selection {
  const labelSelector = digest ? `${label}=${idOf(digest)}` : label;
  return { ...kinds.secret, namespace, labelSelector, fieldSelector: `type=${type}` };
}

export function splitParts(
  { type, label, prefix }: PartsFormat,
  namespace: string,
  { bytes, digest }: { bytes: Uint8Array; digest: string },
): KubeObject[] {
  const [id, count] = [idOf(digest), Math.ceil(bytes.length / partBytes)];
  return Array.from({ length: count }, (_, index) => ({
    ...kinds.secret,
    metadata: { namespace, name: `${prefix}-${id}-${index + 1}-of-${count}`, labels: { [label]: id } },
    type,
    data: { part: Buffer.from(bytes.subarray(index * partBytes, (index + 1) * partBytes)).toString("base64") },
  }));
}

/** Undefined if a part is missing. */
export function joinParts(parts: KubeObject[]): Buffer | undefined {
  if (parts.length === 0 || !parts.every(({ metadata }) => metadata.name.endsWith(`-of-${parts.length}`)))
    return undefined;
  const inOrder = parts.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name, "en", { numeric: true }));
  return Buffer.concat(inOrder.map((part) => Buffer.from(stringAt(part, "data", "part") ?? "", "base64")));
}

/** Writes the parts with these annotations, and deletes any others in `selection`. */
export async function writeParts(
  client: KubeClient,
  selection: Selection,
  parts: KubeObject[],
  annotations: Record<string, string>,
): Promise<void> {
  for (const part of parts) {
    const write = () => client.apply({ ...part, metadata: { ...part.metadata, annotations } }, { metadataOnly: true });
    await writeEnsuringNamespace(client, part.metadata.namespace ?? "", write);
  }
  for (const found of (await client.list(selection, { metadataOnly: true })).items)
    if (!parts.some(({ metadata }) => metadata.name === found.metadata.name)) await client.delete(refOf(found));
}
