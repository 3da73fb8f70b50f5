// Bytes that belong to a digest, cut into numbered Secrets. They are Secrets because a release may contain Secrets.
import { stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KubeObject, refOf } from "../../api/object.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { writeEnsuringNamespace } from "../../kube/namespace.ts";
import { append, growingMemory } from "../chunks.ts";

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

/** One at a time, since each takes a mebibyte of the heap. */
export function* splitParts(
  { type, label, prefix }: PartsFormat,
  namespace: string,
  { bytes, digest }: { bytes: Uint8Array; digest: string },
): Generator<KubeObject, void, void> {
  const [id, count] = [idOf(digest), Math.ceil(bytes.length / partBytes)];
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let index = 0; index < count; index++)
    yield {
      ...kinds.secret,
      metadata: { namespace, name: `${prefix}-${id}-${index + 1}-of-${count}`, labels: { [label]: id } },
      type,
      data: { part: buffer.toString("base64", index * partBytes, (index + 1) * partBytes) },
    };
}

const numberOf = ({ metadata }: KubeObject): number => Number(/(\d+)-of-\d+$/.exec(metadata.name)?.[1]);
const dataOf = (part: KubeObject): string => stringAt(part, "data", "part") ?? "";

/** Undefined if a part is missing. */
export function joinParts(parts: KubeObject[]): Buffer | undefined {
  if (parts.length === 0 || !parts.every(({ metadata }) => metadata.name.endsWith(`-of-${parts.length}`)))
    return undefined;
  const inOrder = parts.toSorted((a, b) => numberOf(a) - numberOf(b));
  const memory = growingMemory();
  for (const part of inOrder) append(memory, Buffer.from(dataOf(part), "base64"));
  return Buffer.from(memory, 0, memory.byteLength);
}

/** Writes the parts with these annotations, and deletes any others in `selection`. Returns the metadata of those written. */
export async function writeParts(
  client: KubeClient,
  selection: Selection,
  parts: Iterable<KubeObject>,
  annotations: Record<string, string>,
): Promise<KubeObject[]> {
  const before = (await client.list(selection, { metadataOnly: true })).items;
  const written: KubeObject[] = [];
  for (const part of parts) {
    const { name, namespace = "" } = part.metadata;
    const body = { ...part, metadata: { ...part.metadata, annotations } };
    // The server parses an apply as YAML, so a create is cheaper. A full quota refuses one even if the Secret exists.
    const write = (): Promise<KubeObject> =>
      client
        .create(body)
        .catch((error: unknown) => (hasCode(error, 403, 409) ? client.apply(body) : Promise.reject(error)));
    const stored = await writeEnsuringNamespace(client, namespace, write);
    if (dataOf(stored) !== dataOf(part))
      throw new Error(`the Secret ${name} was altered as it was written, perhaps by a webhook`);
    written.push({ ...kinds.secret, metadata: stored.metadata });
  }
  for (const found of before)
    if (!written.some(({ metadata }) => metadata.name === found.metadata.name)) await client.delete(refOf(found));
  return written;
}
