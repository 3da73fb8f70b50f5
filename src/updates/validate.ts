import type { ClusterVersion, ClusterVersionSpec } from "../api/cluster-version.ts";
import type { NewCondition } from "../api/conditions.ts";
import { graphAddressForms, isGraphAddress } from "../release/channels/address.ts";
import { resolveTarget } from "./target.ts";

export type Validation = {
  /** The spec without the fields that are invalid. An invalid `clusterID` becomes empty. */
  spec: ClusterVersionSpec;
  /** The Invalid condition, which is absent from a valid ClusterVersion. */
  invalid: NewCondition | undefined;
};

export function isClusterId(text: string): boolean {
  return /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/i.test(text);
}

/** The status is read too, since it decides whether a version without an image means anything. */
export function validateClusterVersion({ spec: given, status }: Pick<ClusterVersion, "spec" | "status">): Validation {
  const spec = { ...given };
  const problems: string[] = [];
  if (spec.upstream && !isGraphAddress(spec.upstream)) {
    problems.push(`spec.upstream: must be ${graphAddressForms}`);
    delete spec.upstream;
  }
  if (spec.clusterID && !isClusterId(spec.clusterID)) {
    problems.push("spec.clusterID: must be a version 4 UUID");
    spec.clusterID = "";
  }
  const request = resolveTarget(spec.desiredUpdate, status);
  if (request.kind === "unresolved") {
    problems.push(`spec.desiredUpdate: ${request.problem}`);
    delete spec.desiredUpdate;
  }
  if (problems.length === 0) return { spec, invalid: undefined };
  const message = `The cluster version is invalid: ${problems.join("; ")}`;
  return { spec, invalid: { type: "Invalid", status: "True", reason: "InvalidClusterVersion", message } };
}
