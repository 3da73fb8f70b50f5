// The kind and the children that both the operator and the baseline of bench/children.ts use.
import { defineKind, kinds, type ObjectOf } from "keelson/sdk";
import * as z from "zod";

export const Tenant = defineKind({
  group: "bench.keelson.dev",
  kind: "Tenant",
  plural: "tenants",
  spec: z.object({ plan: z.enum(["free", "paid"]), seats: z.int() }),
});

export function settingsOf({
  metadata,
  spec,
}: ObjectOf<typeof Tenant>): typeof kinds.configMap & { data: Record<string, string> } {
  return {
    ...kinds.configMap,
    data: { host: `${metadata.name}.example.com`, plan: spec.plan, seats: `${spec.seats}` },
  };
}

export function credentialsOf({
  metadata,
}: ObjectOf<typeof Tenant>): typeof kinds.secret & { stringData: Record<string, string> } {
  return { ...kinds.secret, stringData: { username: metadata.name, password: crypto.randomUUID() } };
}
