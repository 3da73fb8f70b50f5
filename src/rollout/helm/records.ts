// Helm's records of its releases: a Secret or ConfigMap for each revision.
import { gunzipSync } from "node:zlib";
import * as z from "zod";
import { groupBy } from "../../api/group-by.ts";
import { stringAt, tryParseJson } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KubeObject, type ObjectRef, refOf } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import type { KubeClient } from "../../kube/client.ts";
import { fileParser, readObjects } from "../../release/format/documents.ts";
import type { Manifest } from "../../release/format/release.ts";

/** Helm finds its records by the label `owner`, so changing that hides them and loses nothing. */
export const recordOwners = { helm: "helm", retired: "keelson-retired" } as const;

export type Revision = { ref: ObjectRef; number: number; status: string };
/** `namespace` is that of the records, which are oldest first. */
export type HelmRelease = { name: string; namespace: string; revisions: Revision[] };

/** What the newest revision rendered. An object with no namespace is in `namespace`, if its kind has one. */
export type Rendered = { namespace: string; objects: KubeObject[]; hooks: KubeObject[] };

const maxRecordBytes = 128 * 1024 * 1024;
const recordSchema = z.object({
  namespace: z.string(),
  manifest: z.string().default(""),
  hooks: z.array(z.object({ manifest: z.string().default("") })).nullish(),
});

/** It reads only metadata. Releases that were uninstalled, but whose history was kept, are left out. */
export async function listHelmReleases(client: KubeClient, owner: string = recordOwners.helm): Promise<HelmRelease[]> {
  const labelSelector = `owner=${owner},name,status,version`;
  const lists = [kinds.secret, kinds.configMap].map((kind) =>
    client.list({ ...kind, labelSelector }, { metadataOnly: true }),
  );
  const records = (await Promise.all(lists)).flatMap(({ items }) => items);
  const releases = groupBy(records, ({ metadata }) => `${metadata.namespace}/${metadata.labels?.["name"]}`).map(
    (group) => {
      const { namespace = "", labels } = group[0].metadata;
      const revisions = group.map((record) => {
        const { version, status = "" } = record.metadata.labels ?? {};
        return { ref: refOf(record), number: Number(version), status };
      });
      return { name: labels?.["name"] ?? "", namespace, revisions: revisions.toSorted((a, b) => a.number - b.number) };
    },
  );
  return releases.filter(({ revisions }) => revisions.at(-1)?.status !== "uninstalled");
}

/** Undefined if the record is damaged, or has gone. Helm cannot use it then either. */
export async function readRendered(client: KubeClient, { revisions }: HelmRelease): Promise<Rendered | undefined> {
  const newest = revisions.at(-1);
  const object = newest && (await client.get(newest.ref));
  if (!object) return undefined;
  const stored = stringAt(object, "data", "release") ?? "";
  const encoded = isKind(object, kinds.secret) ? Buffer.from(stored, "base64").toString() : stored;
  const objectsIn = (text: string): KubeObject[] =>
    readObjects(fileParser()("", Buffer.from(text)), []).map(({ body }) => body);
  try {
    const json = gunzipSync(Buffer.from(encoded, "base64"), { maxOutputLength: maxRecordBytes }).toString();
    const { namespace, manifest, hooks } = recordSchema.parse(tryParseJson(json));
    return { namespace, objects: objectsIn(manifest), hooks: hooks?.flatMap((hook) => objectsIn(hook.manifest)) ?? [] };
  } catch {
    return undefined;
  }
}

/** An object of a Helm release, and the manifest for the same object. */
export type Pair = { theirs: KubeObject; ours: Manifest };

export function isSameObject(theirs: KubeObject, namespace: string, ref: ObjectRef): boolean {
  return (
    ref.name === theirs.metadata.name &&
    groupKind(ref) === groupKind(theirs) &&
    (!ref.namespace || ref.namespace === (theirs.metadata.namespace || namespace))
  );
}

export function pairsOf(objects: KubeObject[], namespace: string, manifests: readonly Manifest[]): Pair[] {
  return objects.flatMap((theirs) =>
    manifests.filter(({ ref }) => isSameObject(theirs, namespace, ref)).map((ours) => ({ theirs, ours })),
  );
}

/** Whether the manifests take the release's place. An application's chart may just share a Namespace or a CRD with them. */
export function isReplacedBy({ name }: HelmRelease, rendered: Rendered, manifests: readonly Manifest[]): boolean {
  const objects = rendered.objects.length > 0 ? rendered.objects : rendered.hooks;
  const shared = pairsOf(objects, rendered.namespace, manifests).map(({ ours }) => ours);
  if (shared.some(({ component, ref }) => component === name || isWorkload(ref))) return true;
  return !objects.some(isWorkload) && shared.length > objects.length / 2;
}
