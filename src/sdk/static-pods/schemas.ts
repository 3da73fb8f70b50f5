// library-go's StaticPodOperatorSpec and StaticPodOperatorStatus.
import * as z from "zod";
import { operatorSpecSchema, operatorStatusSchema } from "../config.ts";

type Rule = { rule: string; message: string; optionalOldSelf?: boolean };

const rules = (...list: Rule[]): Record<string, Rule[]> => ({ "x-kubernetes-validations": list });
const count = z.int32().min(0).optional();
const neverDecreasing = count.meta(rules({ rule: "self >= oldSelf", message: "must not fall" }));
const limit = z.int32().min(-1).optional();
const freeForm = z
  .unknown()
  .optional()
  .meta({ type: "object", nullable: true, "x-kubernetes-preserve-unknown-fields": true });

const generationSchema = z.object({
  group: z.string(),
  resource: z.string(),
  namespace: z.string(),
  name: z.string(),
  lastGeneration: z.int().optional(),
  hash: z.string().optional(),
});

const nodeStatusSchema = z
  .object({
    nodeName: z.string(),
    nodeUID: z.string().optional(),
    currentRevision: neverDecreasing,
    targetRevision: count,
    lastFailedRevision: count,
    lastFailedTime: z.string().optional().meta({ format: "date-time" }),
    lastFailedReason: z.string().optional(),
    lastFailedCount: count,
    lastFallbackCount: count,
    lastFailedRevisionErrors: z.array(z.string()).optional(),
  })
  .meta(
    rules(
      { rule: "has(self.currentRevision) || !has(oldSelf.currentRevision)", message: "currentRevision must stay set" },
      {
        // Kubernetes 1.29 ignores `optionalOldSelf`, and would refuse the whole CRD for `oldSelf.hasValue()`.
        rule: "oldSelf.?nodeName.hasValue() || (!has(self.currentRevision) && !has(self.targetRevision))",
        message: "a new entry must have neither currentRevision nor targetRevision",
        optionalOldSelf: true,
      },
    ),
  );

export type NodeStatus = z.infer<typeof nodeStatusSchema>;

/** The spec of a static pod operator's config resource. Extend it with fields of your own to make the CRD. */
export const staticPodSpecSchema = operatorSpecSchema.extend({
  /** The SDK ignores these two. `pod` may read them, and resources written for upstream have them. */
  observedConfig: freeForm,
  unsupportedConfigOverrides: freeForm,
  forceRedeploymentReason: z.string().optional(),
  failedRevisionLimit: limit,
  succeededRevisionLimit: limit,
});

/** The status of that resource, with validation rules by which the API server guards a rollout. */
export const staticPodStatusSchema = operatorStatusSchema.extend({
  /** The SDK writes neither of these two, and keeps what an author or an earlier operator has written. */
  readyReplicas: count,
  generations: z.array(generationSchema).optional(),
  latestAvailableRevision: neverDecreasing,
  latestAvailableRevisionReason: z.string().optional(),
  nodeStatuses: z
    .array(nodeStatusSchema)
    .max(1000)
    .optional()
    .meta({
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["nodeName"],
      ...rules({
        rule: "size(self.filter(node, has(node.targetRevision) && node.targetRevision != 0)) <= 1",
        message: "at most one node may have a targetRevision",
      }),
    }),
});
