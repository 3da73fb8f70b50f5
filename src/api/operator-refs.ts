import { kinds } from "./kinds.ts";
import { objectKey, type ObjectRef } from "./object.ts";

export const defaultNamespace = "openshift-cluster-version";
/** The name of the Deployment that `keelson install` creates. */
export const deploymentName = "keelson";

/** OpenShift's releases contain upstream's operator, which must not run beside Keelson. */
export const upstreamDeploymentRef: ObjectRef = {
  ...kinds.deployment,
  namespace: defaultNamespace,
  name: "cluster-version-operator",
};
export const upstreamDeployment = objectKey(upstreamDeploymentRef);

/** Where the operator runs, by ReleaseState's status. */
export const operatorNamespace = ({ lease }: { lease?: string }): string => lease?.split("/")[0] || defaultNamespace;
