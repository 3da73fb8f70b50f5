// A Job is made suspended, and is let run only once the record says that it exists. So wherever a kill falls, the next
// process knows whether a Job that is missing may have run.
import { isJsonObject, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { contains } from "../../kube/fields.ts";
import { bodyOf, type Manifest } from "../../release/release.ts";
import { ownersOf } from "../content/managers.ts";
import { attemptAnnotation, outcomeFinalizer } from "./marks.ts";

export function withAttempt(body: KubeObject, attempt: string): KubeObject {
  const { annotations, finalizers = [] } = body.metadata;
  const metadata = {
    ...body.metadata,
    annotations: { ...annotations, [attemptAnnotation]: attempt },
    finalizers: [...(finalizers ?? []), outcomeFinalizer],
  };
  const { spec } = body;
  return { ...body, metadata, spec: isKind(body, kinds.job) && isJsonObject(spec) ? { ...spec, suspend: true } : spec };
}

/** Whether the Job is still suspended by Keelson, and not by its manifest or by a queue that admits Jobs. */
export function awaitsResume(manifest: Manifest, live: KubeObject): boolean {
  return (
    valueAt(live, "spec", "suspend") === true &&
    contains(ownersOf(live).Keelson ?? {}, ["f:spec", "f:suspend"]) &&
    valueAt(bodyOf(manifest), "spec", "suspend") !== true
  );
}
