import * as z from "zod";
import { clusterOperatorStatusSchema } from "./cluster-operator.ts";
import { clusterVersionSpecSchema, clusterVersionStatusSchema } from "./cluster-version.ts";
import { isRequired } from "./crd-schema/definitions.ts";
import { finish } from "./crd-schema/finish.ts";
import { mapProperties, type Props } from "./crd-schema/props.ts";
import { translate } from "./crd-schema/translate.ts";
import { parseJson } from "./json.ts";
import { kinds } from "./kinds.ts";
import type { KubeObject } from "./object.ts";
import { releaseStateSpecSchema, releaseStateStatusSchema } from "./release-state.ts";
import { parseWith } from "./validation.ts";

export type CrdOptions = {
  group: string;
  kind: string;
  plural: string;
  scope?: "Cluster" | "Namespaced";
  shortNames?: string[];
  spec: z.ZodType;
  status: z.ZodType;
  /** What `kubectl get` shows. */
  columns?: { name: string; jsonPath: string; type?: "string" | "integer" | "date" }[];
};

/** It throws, naming the field, if a schema has something that a CRD cannot express. */
export function crdFor(options: CrdOptions): KubeObject {
  const properties = { spec: translate(options.spec, "spec"), status: translate(options.status, "status") };
  return crdWith(options, { properties, required: isRequired(options.spec) ? ["spec"] : undefined });
}

const label = z
  .string()
  .regex(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/, "expected lower-case letters and digits, such as webs");

const namesSchema = z.object({
  group: z
    .string()
    .regex(
      /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$/,
      "expected a lower-case domain with a dot and no version, such as example.com",
    ),
  kind: z.string().regex(/^[a-z]([-a-z0-9]{0,57}[a-z0-9])?$/i, "expected letters and digits, such as Web"),
  plural: label,
  scope: z.enum(["Cluster", "Namespaced"]).default("Cluster"),
  shortNames: z.array(label).optional(),
});

/** A CRD whose objects have the fields of `root`. */
export function crdWith(options: Omit<CrdOptions, "spec" | "status">, root: Props): KubeObject {
  const { group, kind, plural, scope, shortNames } = parseWith(namesSchema, options, `the CRD of ${options.kind}`);
  const schema = { type: "object", ...root, properties: mapProperties(root, finish) };
  const version = {
    name: "v1",
    served: true,
    storage: true,
    schema: { openAPIV3Schema: parseJson(JSON.stringify(schema)) },
    subresources: { status: {} },
    additionalPrinterColumns: options.columns?.map((column) => ({ type: "string", ...column })),
  };
  return {
    ...kinds.crd,
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural, singular: kind.toLowerCase(), shortNames }, versions: [version] },
  };
}

const condition = (type: string, field = "status"): string => `.status.conditions[?(@.type=="${type}")].${field}`;

export function clusterVersionCrd(): KubeObject {
  return crdFor({
    group: "config.openshift.io",
    kind: "ClusterVersion",
    plural: "clusterversions",
    spec: clusterVersionSpecSchema,
    status: clusterVersionStatusSchema,
    columns: [
      { name: "Version", jsonPath: '.status.history[?(@.state=="Completed")].version' },
      { name: "Available", jsonPath: condition("Available") },
      { name: "Progressing", jsonPath: condition("Progressing") },
      { name: "Since", jsonPath: condition("Progressing", "lastTransitionTime"), type: "date" },
      { name: "Status", jsonPath: condition("Progressing", "message") },
    ],
  });
}

/**
 * The CRD that Keelson installs for ClusterOperators, for tests of an operator that run without Keelson.
 *
 * @example
 * await client.apply(clusterOperatorCrd());
 */
export function clusterOperatorCrd(): KubeObject {
  return crdFor({
    group: "config.openshift.io",
    kind: "ClusterOperator",
    plural: "clusteroperators",
    shortNames: ["co"],
    spec: z.object({}),
    status: clusterOperatorStatusSchema,
    columns: [
      { name: "Version", jsonPath: '.status.versions[?(@.name=="operator")].version' },
      ...["Available", "Progressing", "Degraded"].map((name) => ({ name, jsonPath: condition(name) })),
      { name: "Since", jsonPath: condition("Available", "lastTransitionTime"), type: "date" },
    ],
  });
}

export function releaseStateCrd(): KubeObject {
  return crdFor({
    group: "keelson.dev",
    kind: "ReleaseState",
    plural: "releasestates",
    spec: releaseStateSpecSchema,
    status: releaseStateStatusSchema,
    columns: [
      { name: "Version", jsonPath: ".status.rollout.version" },
      { name: "Mode", jsonPath: ".status.rollout.mode" },
      { name: "Done", jsonPath: ".status.rollout.done", type: "integer" },
      { name: "Total", jsonPath: ".status.rollout.total", type: "integer" },
    ],
  });
}
