import { defineKind } from "keelson/sdk";
import * as z from "zod";

// Kubernetes refuses a change to a StatefulSet's claim template.
const immutable = { "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "cannot be changed" }] };

export const Database = defineKind({
  group: "examples.keelson.dev",
  kind: "Database",
  plural: "databases",
  spec: z.object({ memoryMiB: z.int32().min(16).default(64), storageGiB: z.int32().min(1).default(1).meta(immutable) }),
  status: z.object({ endpoint: z.string() }),
  columns: [{ name: "Endpoint", jsonPath: ".status.endpoint" }],
});
