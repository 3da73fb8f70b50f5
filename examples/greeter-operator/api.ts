import { crdFor, type KubeObject, staticPodSpecSchema, staticPodStatusSchema } from "keelson/sdk";
import * as z from "zod";

export const specSchema = staticPodSpecSchema.extend({ port: z.int32().min(1).max(65535).default(8095) });

/** What `manifests/10-crd.yaml` holds. */
export function greeterCrd(): KubeObject {
  return crdFor({
    group: "examples.keelson.dev",
    kind: "Greeter",
    plural: "greeters",
    spec: specSchema,
    status: staticPodStatusSchema,
    columns: [{ name: "Revision", jsonPath: ".status.latestAvailableRevision", type: "integer" }],
  });
}
