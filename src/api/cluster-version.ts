import * as z from "zod";
import { conditionSchema } from "./conditions.ts";
import type { KubeObject } from "./object.ts";
import { parseWith } from "./validation.ts";
import { text, time } from "./schemas.ts";

const names = z.array(z.string()).optional();

const overrideSchema = z.object({
  group: z.string(),
  kind: z.string(),
  namespace: z.string(),
  name: z.string(),
  unmanaged: z.boolean(),
});

/** Empty strings mean unset: `oc` writes them. */
const desiredUpdateSchema = z.object({
  version: text,
  image: text,
  force: z.boolean().optional(),
  architecture: text,
  acceptRisks: z.array(z.object({ name: z.string() })).optional(),
  mode: text,
});

export const clusterVersionSpecSchema = z.object({
  clusterID: z.string(),
  channel: text,
  upstream: text,
  desiredUpdate: desiredUpdateSchema.optional(),
  capabilities: z.object({ baselineCapabilitySet: text, additionalEnabledCapabilities: names }).optional(),
  overrides: z.array(overrideSchema).optional(),
  signatureStores: z.array(z.object({ url: z.string(), ca: z.object({ name: z.string() }).optional() })).optional(),
});

const releaseRefSchema = z.object({
  version: z.string(),
  image: z.string(),
  url: text,
  channels: names,
  architecture: text,
});

export const historyEntrySchema = z.object({
  state: z.string(),
  startedTime: time,
  completionTime: time.nullable(),
  version: text,
  image: z.string(),
  verified: z.boolean(),
  acceptedRisks: text,
});

const riskSchema = z.object({
  name: z.string(),
  url: z.string(),
  message: z.string(),
  matchingRules: z.array(z.object({ type: z.string(), promql: z.object({ promql: z.string() }).optional() })),
  conditions: z.array(conditionSchema).optional(),
});

const conditionalUpdateSchema = z.object({
  release: releaseRefSchema,
  risks: z.array(riskSchema),
  riskNames: names,
  conditions: z.array(conditionSchema).optional(),
});

export const clusterVersionStatusSchema = z.object({
  desired: releaseRefSchema,
  history: z.array(historyEntrySchema).optional(),
  observedGeneration: z.number().meta({ type: "integer" }),
  versionHash: z.string(),
  capabilities: z.object({ enabledCapabilities: names, knownCapabilities: names }).optional(),
  conditions: z.array(conditionSchema).optional(),
  availableUpdates: z.array(releaseRefSchema).nullish(),
  conditionalUpdates: z.array(conditionalUpdateSchema).optional(),
  conditionalUpdateRisks: z.array(riskSchema).optional(),
});

export type Override = z.infer<typeof overrideSchema>;
export type DesiredUpdate = z.infer<typeof desiredUpdateSchema>;
export type ClusterVersionSpec = z.infer<typeof clusterVersionSpecSchema>;
export type ReleaseRef = z.infer<typeof releaseRefSchema>;
export type HistoryEntry = z.infer<typeof historyEntrySchema>;
export type Risk = z.infer<typeof riskSchema>;
export type ConditionalUpdate = z.infer<typeof conditionalUpdateSchema>;
export type ClusterVersionStatus = z.infer<typeof clusterVersionStatusSchema>;

export const clusterVersionSchema = z.object({
  metadata: z.object({ uid: text, resourceVersion: text, generation: z.number().default(0) }),
  spec: clusterVersionSpecSchema,
  status: clusterVersionStatusSchema.partial().default({}),
});

export type ClusterVersion = z.infer<typeof clusterVersionSchema>;

export function parseClusterVersion(object: KubeObject): ClusterVersion {
  return parseWith(clusterVersionSchema, object, "ClusterVersion");
}
