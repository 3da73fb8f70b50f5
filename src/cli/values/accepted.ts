import { type AcceptedValues, acceptedValuesRef, parseAcceptedValues } from "../../desired/values/accepted.ts";
import type { KubeClient } from "../../kube/client.ts";

/** Undefined if the cluster has accepted no values. `namespace` is the operator's. */
export async function readAccepted(client: KubeClient, namespace: string): Promise<AcceptedValues | undefined> {
  const secret = await client.get(acceptedValuesRef(namespace));
  return secret && parseAcceptedValues(secret);
}
