import * as z from "zod";
import { isRequired } from "../api/crd-schema/definitions.ts";
import { fieldOf, type Props, refuse, rules } from "../api/crd-schema/props.ts";
import { translate } from "../api/crd-schema/translate.ts";
import { crdFor as crdForSchemas, type CrdOptions, crdWith } from "../api/crds.ts";
import type { KindRef, KubeObject } from "../api/object.ts";
import { definition, type KindTypes, type Plain, type StoredMeta } from "./types/objects.ts";

/** Kubernetes' standard condition, which `kubectl wait`, kstatus and Keelson read. */
const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: z.string().meta({ format: "date-time" }),
  observedGeneration: z.int().optional(),
});

/** The fields of a status that a reconciler writes itself. */
const standardStatusSchema = z.object({
  observedGeneration: z.int().optional(),
  conditions: z
    .array(conditionSchema)
    .optional()
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] }),
});

export type ObjectCondition = z.infer<typeof conditionSchema>;

export interface KindOptions<Spec extends z.ZodType = z.ZodType, Status extends z.ZodObject = z.ZodObject> extends Omit<
  CrdOptions,
  "spec" | "status" | "scope"
> {
  /** `Namespaced` by default. */
  scope?: "Cluster" | "Namespaced";
  spec: Spec;
  /** Your own fields of the status. `conditions` and `observedGeneration` are added. */
  status?: Status;
}

type StatusOf<Fields> = Partial<Fields> & z.infer<typeof standardStatusSchema>;

type TypesOf<Spec extends z.ZodType, Status extends z.ZodObject> = {
  read: {
    apiVersion: string;
    kind: string;
    metadata: StoredMeta;
    spec: Plain<z.output<Spec>>;
    status?: Plain<StatusOf<z.output<Status>>>;
  };
  written: { spec: z.input<Spec>; status: StatusOf<z.input<Status>> };
};

/** A kind of your own. Spread it into an object or a selection, as you would `kinds.secret`. */
export type Kind<Types extends KindTypes = KindTypes> = {
  readonly apiVersion: string;
  readonly kind: string;
  /** `types` is never set. It is there for the compiler. */
  readonly [definition]: { options: KindOptions; types?: Types };
};

/**
 * The CRD of a kind from `defineKind`, or of bare schemas, with one version, `v1`, and a status subresource. Bare schemas
 * are cluster-scoped unless `scope` says otherwise. It throws, naming the field, for what a CRD cannot express.
 *
 * @example
 * crdFor(Web);
 * crdFor({ group: "example.com", kind: "Web", plural: "webs", spec: operatorSpecSchema, status: operatorStatusSchema });
 */
export function crdFor(kind: CrdOptions | Kind): KubeObject {
  if (!(definition in kind)) return crdForSchemas(kind);
  const { scope = "Namespaced", spec, status = z.object({}), columns = [], ...names } = kind[definition].options;
  const props = translate(spec, "spec", { typesStored: true });
  // With a default for the spec itself, the defaults of its fields apply to an object that has none. A rule might
  // refuse an empty spec, and the API server would then refuse the CRD.
  const isEmptyValid = isRequired(spec) && !props[rules] && !props["minProperties"] && z.safeParse(spec, {}).success;
  const properties = { spec: isEmptyValid ? { default: {}, ...props } : props, status: statusProps(status) };
  const required = isRequired(spec) && !isEmptyValid ? ["spec"] : undefined;
  return crdWith({ ...names, scope, columns: withStandardColumns(columns) }, { properties, required });
}

function statusProps(status: z.ZodType): Props {
  const own = translate(status, "status", { typesStored: true });
  const standard = translate(standardStatusSchema, "status").properties ?? {};
  const taken = Object.keys(standard).find((name) => fieldOf(own, name));
  if (taken) refuse(`status.${taken}`, "is a field that every kind has", "Remove it from your schema, or rename it");
  // A status is written before every field of it is known.
  return { ...own, properties: { ...standard, ...own.properties }, required: undefined };
}

type Columns = NonNullable<CrdOptions["columns"]>;

/** A column of the author's replaces the standard one of the same name. */
function withStandardColumns(own: Columns): Columns {
  const ready = (field: string): string => `.status.conditions[?(@.type=="Ready")].${field}`;
  const unlessOwn = (...columns: Columns): Columns =>
    columns.filter(({ name }) => !own.some((column) => column.name.toLowerCase() === name.toLowerCase()));
  return [
    ...unlessOwn({ name: "Ready", jsonPath: ready("status") }, { name: "Reason", jsonPath: ready("reason") }),
    ...own,
    ...unlessOwn({ name: "Age", jsonPath: ".metadata.creationTimestamp", type: "date" }),
  ];
}

/** The options of a kind from `defineKind`, or of something that it was spread into. */
export function definitionOf(kind: KindRef & Partial<Pick<Kind, typeof definition>>): KindOptions | undefined {
  return kind[definition]?.options;
}

/**
 * Defines a kind from its schemas, which gives its CRD and the types of its objects.
 *
 * @example
 * const Web = defineKind({ group: "example.com", kind: "Web", plural: "webs", spec: z.object({ replicas: z.int() }) });
 * await client.apply(crdFor(Web));
 * await client.apply({ ...Web, metadata: { name: "shop" }, spec: { replicas: 2 } });
 */
export function defineKind<Spec extends z.ZodType, Status extends z.ZodObject = z.ZodObject<{}>>(
  options: KindOptions<Spec, Status>,
): Kind<TypesOf<Spec, Status>> {
  return { apiVersion: `${options.group}/v1`, kind: options.kind, [definition]: { options } };
}
