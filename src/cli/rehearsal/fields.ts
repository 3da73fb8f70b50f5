// Finds the fields that the server does not know, which it drops from the operator's writes, and checks what was not written.
import { isJsonObject, objectsAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { workloadKinds } from "../../api/readiness.ts";
import { messageOf } from "../../api/text.ts";
import { desiredObjectOf } from "../../desired/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { bodyOf, type Manifest, type Release } from "../../release/format/release.ts";
import { mayHaveReferences } from "../../release/values/references.ts";
import { mapParallel } from "../../rollout/parallel.ts";
import type { Plan } from "../../rollout/plan/plan.ts";
import type { Remark } from "./findings.ts";
import { refusal } from "./refusals.ts";
import { serverFieldsOf } from "./servers.ts";

const inputs = { environment: {}, crdGeneration: undefined, scaleToZero: false, autoscaled: false, exempt: [] };
/** A manifest that was saved from a cluster has these, and a create would be refused for them. */
const serverMetadata = { uid: undefined, resourceVersion: undefined, managedFields: undefined };

/** What the operator sends, plus what it leaves out: unknown metadata, and the fields that the rehearsal removed. */
function bodyToCheck(manifest: Manifest, original: Release): KubeObject {
  const { body } = desiredObjectOf(manifest, inputs);
  const metadata = { ...bodyOf(manifest).metadata, ...body.metadata, ...serverMetadata };
  const written =
    isKind(body, kinds.crd, kinds.apiService) &&
    original.manifests.find(({ file, key }) => file === manifest.file && key === manifest.key);
  const removed = written ? serverFieldsOf(desiredObjectOf(written, inputs).body) : undefined;
  const { spec } = body;
  const restores = removed && isJsonObject(spec) && !mayHaveReferences(JSON.stringify(removed));
  return { ...body, metadata, ...(restores && { spec: { ...spec, ...removed } }) };
}

/** The server's objection to creating the object. It checks the name last, so AlreadyExists is none. */
async function objection(client: KubeClient, body: KubeObject, strict: boolean): Promise<string | undefined> {
  try {
    await client.create(body, { dryRun: true, metadataOnly: true, strict });
    return undefined;
  } catch (error) {
    // A Service collides with itself. The rollout has reported a missing kind or namespace, and what admission forbids.
    if (hasCode(error, 403, 404, 405, 409) || /already allocated/.test(messageOf(error))) return undefined;
    if (hasCode(error, 400, 413, 422)) return error.message;
    throw error;
  }
}

/** The server takes a workload whose pods it will refuse. It is only a warning, since other admission may change the pods. */
async function podSecurityFaults(client: KubeClient, manifest: Manifest, workload: KubeObject): Promise<Remark[]> {
  const template = valueAt(workload, "spec", "template", "spec");
  if (!isJsonObject(template) || !isKind(workload, ...workloadKinds, kinds.job)) return [];
  const claims = objectsAt(workload, "spec", "volumeClaimTemplates").map((claim) => ({
    name: valueAt(claim, "metadata", "name"),
    emptyDir: {},
  }));
  const spec = { ...template, volumes: [...objectsAt(template, "volumes"), ...claims] };
  const pod = { ...kinds.pod, metadata: { name: "rehearsal", namespace: workload.metadata.namespace }, spec };
  const cause = await client.create(pod, { dryRun: true }).then(() => "", messageOf);
  const [violation] = /violates PodSecurity .*/.exec(cause) ?? [];
  const message = `${manifest.key} gets no pod unless admission changes it, since it ${violation}`;
  return violation ? [{ reason: "Deadlock", manifest, message, isWarning: true }] : [];
}

/** `reported` are the keys of the objects that a fault has kept out of the plan. */
export type Checked = { plan: Plan; original: Release; reported: ReadonlySet<string>; signal: AbortSignal };

/** Every manifest that is not a deletion, whether or not it has a step. */
export function manifestsOf({ steps, omitted }: Plan): Manifest[] {
  return [...new Set([...steps.map(({ manifest }) => manifest), ...omitted])].filter((one) => !one.delete);
}

/** Dry-runs every manifest, including hooks that were not due. */
export async function fieldFaults(
  client: KubeClient,
  { plan, original, reported, signal }: Checked,
): Promise<Remark[]> {
  const manifests = manifestsOf(plan);
  const faults = await mapParallel(manifests, signal, async (manifest): Promise<Remark[]> => {
    let body: KubeObject;
    try {
      body = bodyToCheck(manifest, original);
    } catch (error) {
      return reported.has(manifest.key) ? [] : [refusal(manifest, messageOf(error))];
    }
    const first = await objection(client, body, true);
    const isUnknown = first?.includes("strict decoding error");
    // An unknown field hides any other fault.
    const other = reported.has(manifest.key) ? undefined : isUnknown ? await objection(client, body, false) : first;
    const refusals = [isUnknown ? first : undefined, other].flatMap((cause) => (cause ? refusal(manifest, cause) : []));
    return [...refusals, ...(await podSecurityFaults(client, manifest, body))];
  });
  return faults.flat();
}
