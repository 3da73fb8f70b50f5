import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { groupBy } from "../../api/group-by.ts";
import { stringAt, tryParseJson, valueAt } from "../../api/json.ts";
import { groupOf } from "../../api/object.ts";
import { counted } from "../../explain/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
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
  const written: { id: string; manifest: Manifest }[] = [];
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
