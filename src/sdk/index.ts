// The public API. Every export, and every type reachable from one, must stay compatible.
export type { RelatedObject } from "../api/cluster-operator.ts";
export { clusterOperatorCrd, type CrdOptions } from "../api/crds.ts";
export type { ConditionStatus } from "../api/conditions.ts";
export { type Json, type JsonObject, numberAt, objectsAt, stringAt, valueAt } from "../api/json.ts";
export type { KindRef, KubeObject, ObjectMeta, ObjectRef, OwnerReference } from "../api/object.ts";
export { parseWith } from "../api/validation.ts";
export { ApiError } from "../kube/errors.ts";
export type { Events, EventSubject } from "../kube/events.ts";
export type { LeaseTimings } from "../kube/lease.ts";
export type { Logger } from "../kube/log.ts";
export type {
  CallOptions,
  Client,
  ConnectOptions,
  JsonPatchOperation,
  ObjectSelection,
  WriteOptions,
} from "./client.ts";
export { operatorSpecSchema, operatorStatusSchema } from "./config.ts";
export type { ConfigOptions, ManagementState, OperatorConfig } from "./config.ts";
export { checkClusterOperator, type ContractOptions } from "./contract.ts";
export type { Controller, ControllerOptions, KeySource, SyncContext } from "./controller.ts";
export { crdFor, defineKind, type Kind, type KindOptions, type ObjectCondition } from "./define-kind.ts";
export { annotationsChanged, generationChanged, labelsChanged } from "./filters.ts";
export { kinds } from "./kinds.ts";
export type { Metric, Operand, Operator, Setup, Status } from "./operator.ts";
export type { OperatorOptions } from "./options.ts";
export { connect } from "./public-client.ts";
export { StalledError } from "./reconciler/errors.ts";
export type { Children, ReconcileContext, ReconcilerOptions } from "./reconciler/options.ts";
export { runOperator } from "./run.ts";
export { type RunningOperator, startOperator } from "./start.ts";
export { manageStaticPod, runStaticPodOperator } from "./static-pods/manage.ts";
export type { StaticPodContext, StaticPodInput, StaticPodOptions } from "./static-pods/options.ts";
export { staticPodSpecSchema, staticPodStatusSchema } from "./static-pods/schemas.ts";
export type { InertiaRule } from "./status/inertia.ts";
export { type ObjectOf, refOf } from "./types/objects.ts";
export type { Index, Watch, WatchOptions } from "./watch.ts";
