// What is checked of a cluster that has its release.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { groupBy } from "../../api/group-by.ts";
import { stringAt, tryParseJson, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupOf, objectKey } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import { counted, listed } from "../../explain/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import { podNeeds } from "../../release/format/pod-needs.ts";
import { bodyOf, type Release } from "../../release/format/release.ts";
import { mapParallel } from "../../rollout/parallel.ts";
import { type Plan, runsOnce } from "../../rollout/plan/plan.ts";
import type { Remark } from "./findings.ts";

/** The operator's writes in an audit log from `start` on, each as `group/plural/namespace/name`. */
async function writesIn(auditLog: string, start: number): Promise<string[]> {
  const writes: string[] = [];
  for await (const line of createInterface(createReadStream(auditLog, { start }))) {
    const event = tryParseJson(line);
    const isWrite = ["create", "update", "patch", "delete"].includes(stringAt(event, "verb") ?? "");
    if (
      !isWrite ||
      stringAt(event, "user", "username") !== "operator" ||
      stringAt(event, "requestURI")?.includes("dryRun=")
    )
      continue;
    const [group, plural, namespace, name] = ["apiGroup", "resource", "namespace", "name"].map(
      (part) => stringAt(valueAt(event, "objectRef"), part) ?? "",
    );
    // The log gives a namespace as being in itself.
    writes.push([group, plural, plural === "namespaces" ? "" : namespace, name].join("/"));
  }
  return writes;
}

export async function writesAtRest(client: KubeClient, plan: Plan, auditLog: string, start: number): Promise<Remark[]> {
  const writes = await writesIn(auditLog, start);
  const written = [];
  for (const step of plan.steps.filter((one) => !runsOnce(one))) {
    const { ref } = step.manifest;
    const resource = writes.some((write) => write.endsWith(`/${ref.name}`))
      ? await client.discovery.resolve(ref)
      : undefined;
    const id = [
      groupOf(ref),
      resource?.plural,
      resource?.namespaced ? (ref.namespace ?? "default") : "",
      ref.name,
    ].join("/");
    if (writes.includes(id)) written.push({ id, manifest: step.manifest });
  }
  return groupBy(written, ({ id }) => id).map(([{ id, manifest }, ...others]) => {
    const times = counted(writes.filter((write) => write === id).length, "time");
    const twins = others.map((other) => `; ${other.manifest.file} defines the same object`).join("");
    return {
      reason: "WriteAtRest",
      manifest,
      message: `${manifest.key} was written ${times} after the release had completed${twins}`,
    };
  });
}

/** What pods were started without. It is a fault if the update has deleted the object. */
export async function absentNeeds(client: KubeClient, plan: Plan, from: Release | undefined): Promise<Remark[]> {
  const known = new Set(
    [...plan.steps.filter(({ manifest }) => !manifest.delete), ...plan.omitted].map(({ key }) => key),
  );
  const users = plan.steps.filter(
    (step) =>
      !step.manifest.delete && (isWorkload(step.manifest.ref) || isKind(step.manifest.ref, kinds.job, kinds.pod)),
  );
  const remarks = await mapParallel(users, undefined, async ({ manifest, key }): Promise<Remark[]> => {
    const absent: string[] = [];
    for (const need of podNeeds(bodyOf(manifest)))
      if (!known.has(objectKey(need)) && !(await client.get(need, { metadataOnly: true })))
        absent.push(objectKey(need));
    const dropped = absent.filter((need) => from?.manifests.some((one) => one.key === need && !one.delete));
    const assumed = absent.filter((need) => !dropped.includes(need) && !need.endsWith("/kube-root-ca.crt"));
    const lost = `${key} needs ${listed(dropped)}, which the update deletes, so its next pod cannot start`;
    return [
      ...(dropped.length > 0 ? [{ reason: "Deadlock", manifest, message: lost } as const] : []),
      ...(assumed.length > 0
        ? [
            {
              reason: "NotChecked",
              manifest,
              message: `${key} needs ${listed(assumed)}, which something else must create`,
            } as const,
          ]
        : []),
    ];
  });
  return remarks.flat();
}
